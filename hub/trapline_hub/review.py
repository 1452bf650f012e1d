"""What people do to visits and cases. Each deed is written down, with who and when."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, and_, exists, insert, or_, select, update

from trapline.errors import InputError
from trapline.taxonomy import NOTHING
from trapline.terms import Level, Origin, Status
from trapline_hub import cases as filing
from trapline_hub.activity import Tally
from trapline_hub.names import NAME_COLUMNS, Names, display
from trapline_hub.store.database import Values, lock_stations
from trapline_hub.store.schema import actions, cases, evidence, stations, taxa, visits
from trapline_hub.terms import ERASED, VOUCHED, Outcome, Review

PRESSING = (Status.INVASIVE, Status.PROTECTED)

OF_CONCERN = or_(
    visits.c.review.is_(None),
    visits.c.review.in_((Review.UNSURE, Review.CONFIRMED)),
    and_(visits.c.review == Review.RELABELLED, visits.c.status.in_((*PRESSING, Status.UNKNOWN))),
)
"""The visits that keep a case open."""

_STILL_OPEN = dict.fromkeys(("closed_at", "closed_by", "outcome"))


class MissingError(InputError):
    """No such visit, case or station."""


class OutdatedError(InputError):
    """The reviewer was looking at something that has changed since."""


@dataclass(frozen=True)
class Desk:
    """One person's deeds within one transaction."""

    db: Connection
    who: str
    now: float

    def review(self, seen: Mapping[int, int], choice: Review, name: str, names: Names) -> None:
        """`seen` maps each visit to the number of the verdict that was on the screen."""
        tally = Tally()
        chosen = self._locked(visits, *seen)
        if any(visit["seq"] != seen[visit["id"]] for visit in chosen):
            raise OutdatedError("the station has sent a newer verdict: look again")
        if choice in (Review.RELABELLED, Review.NOTHING):
            given = names.identify(self.db, name if choice == Review.RELABELLED else NOTHING)
        else:
            given = None
        pressing = []
        for visit in chosen:
            changes = given or self._as_the_model_named(visit)
            changes = changes | {"review": _review(choice, changes["taxon"], visit["model_taxon"])}
            changes |= {"reviewed_by": self.who, "reviewed_at": self.now}
            is_pressing = changes["review"] in VOUCHED and changes["status"] in PRESSING
            if is_pressing:
                changes["urgency"] = Level.ALERT.urgency
            self.db.execute(update(visits).where(visits.c.id == visit["id"]).values(changes))
            tally.visit(visit, -1)
            tally.visit(visit | changes, 1)
            self._log(_deed(changes), case_id=visit["case_id"], visit_id=visit["id"])
            if is_pressing and self._urgency(visit["case_id"]) < Level.ALERT.urgency:
                pressing.append(visit | changes)
        for case in {visit["case_id"] for visit in chosen if visit["case_id"]}:
            self._settle(case)
        # A person has found what the model doubted or missed: the others must hear of it too.
        filing.file(self.db, pressing, self.now)
        tally.save(self.db)

    def erase(self, number: int) -> None:
        """Removes a visit's pictures and sound, also any that come later."""
        [visit] = self._locked(visits, number)
        self.db.execute(update(evidence).where(evidence.c.visit_id == number).values(data=None))
        self.db.execute(update(visits).where(visits.c.id == number).values(evidence=ERASED))
        self._log("erased the evidence", case_id=visit["case_id"], visit_id=number)
        filing.touch(self.db, [visit["case_id"]] if visit["case_id"] else [], self.now)

    def acknowledge(self, number: int, note: str = "") -> None:
        self._change(number, "added a note" if note else "acknowledged", {}, note)

    def assign(self, number: int, assignee: str) -> None:
        deed = f"assigned it to {assignee}" if assignee else "took back the assignment"
        self._change(number, deed, {"assignee": assignee or None})

    def close(self, number: int, outcome: Outcome, seen_visits: int, note: str = "") -> None:
        """`seen_visits` is how many visits the case had on the screen."""
        self._locked(cases, number)
        if filing.size(self.db, number) > seen_visits:
            raise OutdatedError("another visit has joined this case: look at it first")
        changes = {"closed_at": self.now, "closed_by": self.who, "outcome": outcome}
        self._change(number, f"closed it: {outcome}", changes, note)

    def reopen(self, number: int) -> None:
        self._change(number, "reopened it", _STILL_OPEN)

    def retire(self, station: str) -> None:
        """Its silence is expected from now on. Its next heartbeat puts it back in service."""
        changes = {"retired_at": self.now, "silent_since": None}
        retired = update(stations).where(stations.c.id == station).values(changes)
        if not self.db.execute(retired).rowcount:
            raise MissingError("there is no such station")

    def _locked(self, table: Table, *numbers: int) -> list[Values]:
        among = table.c.id.in_(numbers)
        lock_stations(self.db, set(self.db.scalars(select(table.c.station).where(among))))
        rows = [dict(row) for row in self.db.execute(select(table).where(among)).mappings()]
        if len(rows) != len(numbers):
            raise MissingError(f"there is no such {table.name.removesuffix('s')}")
        return rows

    def _as_the_model_named(self, visit: Values) -> Values:
        source = visit
        if visit["taxon"] != visit["model_taxon"]:
            known = select(taxa).where(taxa.c.taxon == visit["model_taxon"])
            source = dict(self.db.execute(known).mappings().one())
        return {column: source[column] for column in NAME_COLUMNS}

    def _urgency(self, case: int | None) -> int:
        return self.db.scalar(select(cases.c.urgency).where(cases.c.id == case)) or 0

    def _settle(self, number: int) -> None:
        """Brings a case in line with the reviews of its visits."""

        def has(condition: ColumnElement[bool]) -> bool:
            return bool(
                self.db.scalar(select(exists().where(visits.c.case_id == number, condition)))
            )

        case = self.db.execute(select(cases).where(cases.c.id == number)).one()
        waiting = filing.size(self.db, number, unreviewed=True) > 0
        changes: Values = {"waiting": waiting, "changed_at": self.now, "unanswered_since": None}
        if not has(OF_CONCERN):
            if not case.closed_at:
                changes |= {"closed_at": self.now, "closed_by": self.who}
                changes["outcome"] = Outcome.DISMISSED
        elif case.outcome == Outcome.DISMISSED:
            changes |= _STILL_OPEN
        elif waiting and not has(and_(OF_CONCERN, visits.c.review.is_not(None))):
            # Rejecting a false alert is no answer to the repeats that joined it in silence.
            is_alert = case.origin == Origin.LIVE and case.urgency == Level.ALERT.urgency
            changes["unanswered_since"] = self.now if is_alert and not case.closed_at else None
        self.db.execute(update(cases).where(cases.c.id == number).values(changes))

    def _change(self, number: int, deed: str, changes: Values, note: str = "") -> None:
        self._locked(cases, number)
        changes = changes | {"changed_at": self.now, "unanswered_since": None}
        self.db.execute(update(cases).where(cases.c.id == number).values(changes))
        self._log(deed, case_id=number, note=note)

    def _log(self, deed: str, *, note: str = "", **subject: int | None) -> None:
        row = {"time": self.now, "who": self.who, "what": deed, "note": note}
        self.db.execute(insert(actions), row | subject)


def _review(choice: Review, taxon: str, model_taxon: str) -> Review:
    if choice == Review.UNSURE:
        return choice
    if taxon == NOTHING:
        return Review.NOTHING
    return Review.CONFIRMED if taxon == model_taxon else Review.RELABELLED


def _deed(visit: Values) -> str:
    name = display(visit["taxon"], visit["common_name"])
    return {
        Review.CONFIRMED: f"confirmed: {name}",
        Review.RELABELLED: f"relabelled it: {name}",
        Review.NOTHING: "saw no animal",
        Review.UNSURE: "was unsure",
    }[visit["review"]]
