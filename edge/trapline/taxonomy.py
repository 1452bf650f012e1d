"""Names and their lineages, from one editable table."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from trapline.errors import InputError
from trapline.tables import read_table

NOTHING = "nothing"
"""The root of every label that is no animal: an empty view, a hose, a ship."""
UNFAMILIAR = "unfamiliar"
"""The label for something that resembles nothing the model was taught."""
UNRANKED = "unranked"
HUMAN = "Homo sapiens"

_SHIPPED_TABLE = Path(__file__).parent / "data" / "taxonomy.csv"


@dataclass(frozen=True)
class Taxon:
    name: str
    rank: str = UNRANKED
    common_name: str = ""


Lineage = tuple[Taxon, ...]
"""From the root down to the taxon itself."""


def tidy(name: str) -> str:
    """`Python_regius` as `Python regius`."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").split())


def key(name: str) -> str:
    """Equal for all spellings of one name."""
    return tidy(name).casefold()


class Taxonomy:
    def __init__(self) -> None:
        self._taxa: dict[str, tuple[Taxon, str]] = {}
        self._aliases: dict[str, str] = {}

    @classmethod
    def from_files(cls, *extra: Path) -> Self:
        """The shipped table, extended or overridden by the user's."""
        taxonomy = cls()
        for path in (_SHIPPED_TABLE, *extra):
            taxonomy._read(path)
        return taxonomy

    def lineage(self, name: str) -> Lineage:
        """A species that the table lacks joins its genus. Any other unknown name stands alone."""
        found = self._find(name)
        if found is not None:
            return self._ancestry(found)
        genus, *epithets = tidy(name).split() or [""]
        if key(genus) not in self._taxa or self._taxa[key(genus)][0].rank != "genus":
            return (Taxon(tidy(name)),)
        if epithets[0].casefold().rstrip(".") in ("sp", "spp"):
            return self._ancestry(key(genus))
        taxon = Taxon(tidy(name).capitalize(), "species" if len(epithets) == 1 else "subspecies")
        return (*self.lineage(" ".join([genus, *epithets[:-1]])), taxon)

    def spelling(self, name: str) -> str:
        """The table's own spelling of a scientific name; any other name, tidied."""
        taxon = self.lineage(name)[-1]
        return taxon.name if key(taxon.name) == key(name) else tidy(name)

    def _find(self, name: str) -> str | None:
        return key(name) if key(name) in self._taxa else self._aliases.get(key(name))

    def _ancestry(self, name: str) -> Lineage:
        lineage: list[Taxon] = []
        while name:
            taxon, name = self._taxa[name]
            if taxon in lineage:
                raise InputError(f"the taxonomy makes {taxon.name} its own ancestor")
            lineage.append(taxon)
        return tuple(reversed(lineage))

    def _read(self, path: Path) -> None:
        rows = read_table(path, ("name", "parent"))
        for row in rows:
            taxon = Taxon(tidy(row["name"]), row["rank"].lower() or UNRANKED, row["common_name"])
            self._taxa[key(taxon.name)] = (taxon, key(row["parent"]))
            for alias in filter(None, (taxon.common_name, *row["aliases"].split("|"))):
                self._aliases[key(alias)] = key(taxon.name)
        for row in rows:
            if row["parent"] and key(row["parent"]) not in self._taxa:
                raise InputError(f"{path}, line {row.line}: no row for the parent {row['parent']}")


@cache
def shipped() -> Taxonomy:
    return Taxonomy.from_files()
