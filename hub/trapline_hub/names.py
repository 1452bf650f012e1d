"""What a name means: by the taxonomy, by the stations' watch lists, and by the hub's own."""

from collections.abc import Iterable
from functools import lru_cache

from sqlalchemy import Connection, select

from trapline.errors import InputError
from trapline.taxonomy import NOTHING, UNFAMILIAR, UNRANKED, key, shipped, tidy
from trapline.terms import Status
from trapline.watchlist import WatchList
from trapline_hub.store.database import Values, upsert
from trapline_hub.store.schema import taxa

MAX_NAME_LENGTH = 80
NAME_COLUMNS = ("taxon", "rank", "scientific_name", "common_name", "status")


@lru_cache(maxsize=1024)
def plain(label: str) -> str:
    """A label that has no scientific name. A hose and an empty view are both nothing."""
    return NOTHING if shipped().lineage(label)[0].name == NOTHING else label or UNFAMILIAR


def display(taxon: str, common_name: str | None) -> str:
    name = "no animal" if taxon == NOTHING else common_name or taxon
    return name[:1].upper() + name[1:]


def learn(db: Connection, verdicts: list[Values]) -> None:
    """Remembers what the stations' latest verdicts say of each taxon."""
    said = {v["taxon"]: {name: v[name] for name in (*NAME_COLUMNS, "sense")} for v in verdicts}
    known = {row["taxon"]: dict(row) for row in db.execute(select(taxa)).mappings()}
    news = [
        row
        for taxon, row in sorted(said.items())
        if taxon not in known or row["status"] not in (None, known[taxon]["status"])
    ]
    if news:
        statement = upsert(db, taxa)
        status = {"status": statement.excluded.status}
        db.execute(statement.on_conflict_do_update(index_elements=["taxon"], set_=status), news)


class Names:
    def __init__(self, watch_lists: Iterable[str]) -> None:
        self.rules = [rule for source in watch_lists for rule in WatchList.load(source).watch]
        self._statuses = {name: rule.status for rule in self.rules for name in rule.keys}

    def listed_status(self, name: str) -> Status | None:
        """By the narrowest rule of the hub's watch lists that covers the name."""
        lineage = reversed(shipped().lineage(name))
        return next(filter(None, (self._statuses.get(key(each.name)) for each in lineage)), None)

    def identify(self, db: Connection, typed: str) -> Values:
        """The name columns of a visit, for what a reviewer typed in any spelling."""
        name = tidy(typed)
        if not name or len(name) > MAX_NAME_LENGTH or not name.isprintable():
            raise InputError(f"give the animal's name, in at most {MAX_NAME_LENGTH} characters")
        reported = {
            key(spelling): row
            for row in db.execute(select(taxa)).mappings()
            for spelling in (row["common_name"], row["taxon"])
            if spelling
        }
        lineage = shipped().lineage(name)
        if lineage[0].name == NOTHING:
            return dict.fromkeys(NAME_COLUMNS) | {"taxon": NOTHING, "rank": UNRANKED}
        taxon = lineage[-1]
        statuses = (
            (reported[k]["status"] if k in reported else None) or self._statuses.get(k)
            for k in (key(each.name) for each in reversed(lineage))
        )
        # A name that nobody knows may be a new invader, so it must not pass for a harmless one.
        status = next(filter(None, statuses), Status.UNKNOWN if len(lineage) == 1 else None)
        if row := reported.get(key(taxon.name)):
            return {column: row[column] for column in NAME_COLUMNS} | {"status": status}
        return {
            "taxon": taxon.name,
            "rank": taxon.rank,
            "scientific_name": None if taxon.rank == UNRANKED else taxon.name,
            "common_name": taxon.common_name or None,
            "status": status,
        }
