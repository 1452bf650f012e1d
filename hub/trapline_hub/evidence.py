"""Finds the best picture and the best sound of visits. Of several, the latest is the best."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from trapline.messages import MEDIA_TYPES
from trapline_hub.store.schema import evidence

_OF_VISITS = (
    select(evidence.c.visit_id, evidence.c.id, evidence.c.extension)
    .where(evidence.c.visit_id.in_(bindparam("numbers", expanding=True)))
    # SQLite reads a blob's length without reading the blob.
    .where(func.length(evidence.c.data) > 0)
    .order_by(evidence.c.seq)
)


class Piece(NamedTuple):
    id: int
    extension: str

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES[self.extension]

    @property
    def path(self) -> str:
        return f"/evidence/{self.id}.{self.extension}"

    def read(self, db: Connection) -> bytes | None:
        this = (evidence.c.id == self.id, evidence.c.extension == self.extension)
        data: bytes | None = db.scalar(select(evidence.c.data).where(*this))
        return data


@dataclass
class Media:
    picture: Piece | None = None
    sound: Piece | None = None


def of_visits(db: Connection, numbers: Collection[int]) -> defaultdict[int, Media]:
    found: defaultdict[int, Media] = defaultdict(Media)
    for visit, number, extension in db.execute(_OF_VISITS, {"numbers": list(numbers)}):
        piece = Piece(number, extension)
        if piece.media_type.startswith("image/"):
            found[visit].picture = piece
        else:
            found[visit].sound = piece
    return found
