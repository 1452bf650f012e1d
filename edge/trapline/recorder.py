"""Decides what of a visit goes into the journal, and so what may leave the station."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from trapline.journal import Journal
from trapline.messages import MAX_EVIDENCE_BYTES, Detection, Effort, Position, clip
from trapline.post import Post
from trapline.sensing import Evidence, Sighting
from trapline.state import StateFolder
from trapline.terms import Sense
from trapline.verdict import Verdict
from trapline.visits import Visit

T = TypeVar("T")
log = logging.getLogger(__name__)


class _Sent(NamedTuple):
    record: Detection
    shown: Sighting | None


def verdict_fields(verdict: Verdict, model_id: str) -> dict[str, Any]:
    """Cut to lengths that keep an alert under `MAX_ALERT_BYTES` in any script."""
    scientific_name = verdict.scientific_name
    return {
        "level": verdict.level,
        "label": clip(verdict.label, 64),
        "scientific_name": scientific_name and clip(scientific_name, 64),
        "common_name": clip(verdict.taxon.common_name, 64) or None,
        "rank": clip(verdict.taxon.rank, 16),
        "status": verdict.status,
        "confidence": round(verdict.confidence, 3),
        "reason": clip(verdict.reason, 120),
        "model": clip(model_id, 60),
    }


def snapshot_key(sense: Sense) -> str:
    return f"open visits of the {sense}"


class Recorder:
    """Visits of nothing wait in memory for a write that has to be made anyway."""

    def __init__(self, state: StateFolder, position: Position | None) -> None:
        self._state, self._position = state, position
        self._sent: dict[str, _Sent] = {}
        self._unwritten: list[tuple[object, ...]] = []

    def record(self, post: Post, visits: Sequence[Visit], *, synced: bool) -> list[Detection]:
        """One transaction holds the verdicts, their evidence and the means not to repeat them."""
        self._unwritten += [_row(post.sense, visit) for visit in visits if visit.closed]
        animals = [visit for visit in visits if not visit.verdict.is_nothing]
        if not animals:
            return []

        def write(journal: Journal) -> dict[str, _Sent]:
            news = {}
            for visit in animals:
                if visit.announce:
                    news[visit.id] = self._announce(journal, post, visit, synced)
                elif sent := self._sent.get(visit.id):
                    _improve(journal, visit, sent)
            return news

        news = self._write(post, write)
        self._sent |= news
        for visit in visits:
            if visit.closed:
                self._sent.pop(visit.id, None)
        return [sent.record for sent in news.values()]

    def record_effort(self, post: Post, end: datetime, span_s: float, working_s: float) -> None:
        fields = {"start": end - timedelta(seconds=span_s), "end": end, "sense": post.sense}
        fields |= {"working_s": round(working_s, 1), "position": self._position}
        self._write(post, lambda journal: journal.add(Effort, **fields))

    def attach(self, record: Detection, encode: Callable[[], list[Evidence]]) -> None:
        """Adds evidence to a detection that was announced a while ago."""
        evidence = _encoded(encode)

        def write(journal: Journal) -> None:
            with journal.transaction():
                _add_evidence(journal, record, evidence)

        self._state.use(write)

    def checkpoint(self, post: Post) -> None:
        self._write(post, lambda _journal: None, durable=False)

    def _write(self, post: Post, action: Callable[[Journal], T], *, durable: bool = True) -> T:
        def write(journal: Journal) -> T:
            with journal.transaction(durable=durable):
                journal.add_visits(self._unwritten)
                journal.remember(snapshot_key(post.sense), post.visits.snapshot())
                return action(journal)

        result = self._state.use(write)
        self._unwritten.clear()
        post.unsaved = False
        return result

    def _announce(self, journal: Journal, post: Post, visit: Visit, synced: bool) -> _Sent:
        best = visit.best
        evidence = _shareable(visit)
        withheld = best and best.person and visit.verdict.status
        record = journal.add(
            Detection,
            **verdict_fields(visit.verdict, post.sensor.model.id),
            visit=visit.id,
            sense=post.sense,
            # The best sighting's own time does not follow a step of the clock, as the visit's do.
            time=best.time if best and visit.start <= best.time <= visit.end else visit.end,
            clock_synced=synced,
            position=self._position,
            evidence="follows" if evidence else "withheld" if withheld else "none",
        )
        _add_evidence(journal, record, evidence)
        return _Sent(record, best)


def _improve(journal: Journal, visit: Visit, sent: _Sent) -> None:
    if sent.record.evidence == "follows" and visit.best is not sent.shown:
        _add_evidence(journal, sent.record, _shareable(visit))


def _shareable(visit: Visit) -> list[Evidence]:
    """Only what shows a watched animal, and no person, may leave the station."""
    if visit.best is None or visit.best.person or visit.verdict.status is None:
        return []
    return _encoded(visit.best.evidence)


def _encoded(encode: Callable[[], list[Evidence]]) -> list[Evidence]:
    try:
        return [item for item in encode() if len(item.data) <= MAX_EVIDENCE_BYTES]
    except Exception:  # An alert without its picture is better than no alert.
        log.exception("cannot encode the evidence")
        return []


def _add_evidence(journal: Journal, record: Detection, evidence: list[Evidence]) -> None:
    if record.journal == journal.id:
        for item in evidence:
            journal.add_evidence(record, item.extension, item.data)


def _row(sense: Sense, visit: Visit) -> tuple[object, ...]:
    verdict = visit.verdict
    when = visit.start.isoformat(), visit.end.isoformat()
    what = verdict.label, verdict.confidence, verdict.level.value, verdict.reason
    return visit.id, sense.value, *when, visit.sightings, *what, verdict.is_nothing
