"""Gathers sightings into visits, so that one animal gives one alert. Time is passed in."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np
from pydantic import BaseModel, Field

from trapline.sensing import Box, Observation, Sighting
from trapline.standing import Standing, StandingThing
from trapline.terms import Level
from trapline.verdict import Judge, Verdict

GAP = timedelta(seconds=60)
"""A visit ends when nothing has moved for this long."""
ALERTED_GAP = timedelta(minutes=10)
"""An animal that has alerted may hide or pause for this long and still be the same one."""
REVIEW_DELAY = timedelta(seconds=20)
"""A doubtful visit waits this long for better frames before it asks for a review."""
POOL_SIGHTINGS = 5
"""Evidence is the mean over this many of the latest sightings."""
MIN_POOLED_SIGHTINGS = 3
NEAR_SHARE = 0.75
"""How far an animal may go between sightings, in its own sizes, and be followed by position."""
MAX_OPEN_VISITS = 32


@dataclass(frozen=True)
class Visit:
    """A visit as it stands at a moment when the journal should hear of it."""

    id: str
    start: datetime
    end: datetime
    sightings: int
    verdict: Verdict
    best: Sighting | None
    """None when the best sighting came before a restart, so that the journal has it already."""
    announce: bool
    """The verdict is news: it is the visit's first, or it has risen to a higher level."""
    closed: bool


class _Track(BaseModel):
    """The part of an open visit that survives a restart."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:16])
    start: datetime
    end: datetime
    last_moved: datetime | None = None
    box: Box | None = None
    sightings: int = 0
    verdict: Verdict
    announced: Level | None = None
    best_merit: float = -1.0


@dataclass
class _Open:
    track: _Track
    recent: list[tuple[Sighting, Verdict]] = field(default_factory=list)
    """The latest sightings, each with the verdict that it would get alone."""
    best: Sighting | None = None


class _Snapshot(BaseModel):
    tracks: list[_Track]
    standing: list[StandingThing]


class Visits:
    def __init__(self, judge: Judge, *, snapshot: str | None = None) -> None:
        self._judge = judge
        saved = _Snapshot.model_validate_json(snapshot or '{"tracks": [], "standing": []}')
        self._open = [_Open(track) for track in saved.tracks]
        self._standing = Standing(saved.standing)

    def snapshot(self) -> str:
        """What a restarted station needs so as not to alert again."""
        tracks = [visit.track for visit in self._open]
        return _Snapshot(tracks=tracks, standing=self._standing.things).model_dump_json()

    def observe(self, observation: Observation) -> list[Visit]:
        updates = self.close_all() if observation.new_scene else self.tick(observation.time)
        judged = [(s, self._judge.decide(s.probabilities)) for s in observation.sightings]
        judged.sort(key=lambda pair: self._merit(*pair), reverse=True)
        seen: list[_Open] = []
        for sighting, verdict in judged:
            if self._standing.explains(sighting, verdict):
                continue
            visit = self._visit_of(sighting, verdict)
            if visit is None and (sighting.moved or not verdict.is_nothing):
                track = _Track(start=sighting.time, end=sighting.time, verdict=_muted(verdict))
                self._open.append(visit := _Open(track))
            # Several crops of one animal in one frame are one piece of evidence: the most telling.
            if visit is not None and not any(visit is other for other in seen):
                seen.append(visit)
                updates.extend(self._add(visit, sighting, verdict))
        while len(self._open) > MAX_OPEN_VISITS:
            least = min(self._open, key=lambda v: (v.track.verdict.level.urgency, v.track.end))
            updates.append(self._close(least))
        return updates

    def tick(self, now: datetime) -> list[Visit]:
        """Closes the visits that are over, and announces those that have waited long enough."""
        updates = []
        for visit in list(self._open):
            track = visit.track
            gap = ALERTED_GAP if track.announced == Level.ALERT else GAP
            if abs(now - (track.last_moved or track.start)) > gap:
                updates.append(self._close(visit))
            elif track.verdict.level == Level.REVIEW and now - track.start >= REVIEW_DELAY:
                updates.extend(self._announce(visit))
        return updates

    def close_all(self) -> list[Visit]:
        return [self._close(visit) for visit in list(self._open)]

    def shift(self, step: timedelta) -> None:
        """Follows a step of the clock."""
        for track in (visit.track for visit in self._open):
            track.start, track.end = track.start + step, track.end + step
            track.last_moved = track.last_moved and track.last_moved + step
        self._standing.shift(step)

    def _visit_of(self, sighting: Sighting, verdict: Verdict) -> _Open | None:
        near = [visit for visit in self._open if _is_near(visit.track, sighting)]
        if verdict.level == Level.ALERT:
            # One animal may turn up anywhere, but what never moved covers only its own place.
            for visit in self._open:
                track = visit.track
                same = track.verdict.level == Level.ALERT and track.verdict.agrees_with(verdict)
                if same and (track.last_moved or not sighting.moved or _is_at(track, sighting)):
                    return visit
            near = [visit for visit in near if not _is_other_animal(visit.track, verdict)]
        elif not sighting.moved and verdict.is_nothing:
            return None
        return max(
            near, key=lambda v: (v.track.verdict.agrees_with(verdict), v.track.end), default=None
        )

    def _add(self, visit: _Open, sighting: Sighting, own: Verdict) -> Iterator[Visit]:
        track = visit.track
        track.end, track.box, track.sightings = sighting.time, sighting.box, track.sightings + 1
        if sighting.moved:
            track.last_moved = sighting.time
        bare = replace(sighting, evidence=list, scene=list)  # Only the best keeps its pixels.
        visit.recent = [*visit.recent, (bare, own)][-POOL_SIGHTINGS:]
        verdict = self._pooled(visit)
        if _is_successor(visit, verdict):
            yield self._close(visit)
            track = _Track(
                start=sighting.time,
                end=sighting.time,
                verdict=verdict,
                sightings=1,
                box=track.box,
                last_moved=track.last_moved,
            )
            self._open.append(visit := _Open(track, visit.recent))
        if _standing_of(verdict) >= _standing_of(track.verdict) and (
            track.announced != Level.ALERT or verdict.agrees_with(track.verdict)
        ):
            track.verdict = verdict
        if (merit := self._merit(sighting, own)) > track.best_merit:
            visit.best, track.best_merit = sighting, merit
        if track.verdict.level == Level.ALERT:
            yield from self._announce(visit)

    def _pooled(self, visit: _Open) -> Verdict:
        """Crops that missed the animal say nothing about what it is, so they are left out."""
        telling = [pair for pair in visit.recent if not pair[1].is_nothing] or visit.recent
        # One alarming frame among many may be a slip, but two running are not to be outvoted.
        if [own.level for _, own in telling[-2:]] == [Level.ALERT] * 2:
            telling = [pair for pair in telling if pair[1].level == Level.ALERT]
        pool = [sighting for sighting, _ in telling]
        # Another look at a still frame is no new evidence.
        several = sum(s.moved for s in pool) >= MIN_POOLED_SIGHTINGS
        mean = np.mean([s.probabilities for s in pool], axis=0)
        verdict = self._judge.decide(mean, pooled=several)
        if visit.track.sightings < self._judge.card.thresholds.min_sightings:
            return _muted(verdict)
        return verdict

    def _merit(self, sighting: Sighting, verdict: Verdict) -> float:
        if verdict.level == Level.LOG:
            return (
                0.0 if verdict.is_nothing else verdict.confidence / (1 + 1 / len(verdict.lineage))
            )
        return 2 * verdict.level.urgency + self._judge.concern(sighting.probabilities)

    def _announce(self, visit: _Open) -> Iterator[Visit]:
        if visit.track.announced != visit.track.verdict.level:
            yield _report(visit, closed=False)

    def _close(self, visit: _Open) -> Visit:
        self._open = [other for other in self._open if other is not visit]
        if visit.track.verdict.level != Level.LOG and visit.recent:
            self._standing.remember(visit.recent[-1][0], visit.track.verdict)
        return _report(visit, closed=True)


def _report(visit: _Open, *, closed: bool) -> Visit:
    track = visit.track
    news, track.announced = track.announced != track.verdict.level, track.verdict.level
    return Visit(
        track.id, track.start, track.end, track.sightings, track.verdict, visit.best, news, closed
    )


def _muted(verdict: Verdict) -> Verdict:
    if verdict.level == Level.LOG:
        return verdict
    return replace(verdict, level=Level.LOG, reason="too brief to be sure")


def _standing_of(verdict: Verdict) -> tuple[int, bool, int, float]:
    """A visit keeps the most urgent, then the narrowest and surest, verdict that it reached."""
    return verdict.level.urgency, not verdict.is_nothing, len(verdict.lineage), verdict.confidence


def _is_other_animal(track: _Track, verdict: Verdict) -> bool:
    """Whether an alerting sighting must not disappear into a visit that has alerted already."""
    if track.verdict.level != Level.ALERT:
        return False
    # Models confuse close relatives, such as two snakes, from one frame to the next.
    return not track.last_moved or not _are_akin(track.verdict, verdict)


def _is_successor(visit: _Open, verdict: Verdict) -> bool:
    """Whether an animal that alerts has taken the place of another."""
    track = visit.track
    if verdict.level != Level.ALERT or verdict.agrees_with(track.verdict):
        return False
    if track.announced != Level.ALERT:
        return track.sightings > POOL_SIGHTINGS + 1 and not track.verdict.is_nothing
    return sum(verdict.taxon in own.lineage for _, own in visit.recent) == POOL_SIGHTINGS


def _are_akin(one: Verdict, other: Verdict) -> bool:
    shared = [taxon for taxon in one.lineage if taxon in other.lineage]
    return any(taxon.rank in ("suborder", "parvorder", "family", "genus") for taxon in shared)


def _is_near(track: _Track, sighting: Sighting) -> bool:
    if track.box is None or sighting.box is None:
        return True
    return track.box.grown(NEAR_SHARE).shared_area(sighting.box) > 0


def _is_at(track: _Track, sighting: Sighting) -> bool:
    return track.box is None or sighting.box is None or track.box.overlap(sighting.box) > 1 / 3
