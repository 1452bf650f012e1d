"""Reviewed evidence as a manifest for `trapline train`, so that mistakes teach the next model."""

import logging
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import exists, select

from trapline.errors import InputError
from trapline.taxonomy import UNFAMILIAR
from trapline.terms import Sense
from trapline_hub.exports.selection import Selection
from trapline_hub.exports.sheets import Cells, write_sheet
from trapline_hub.store.schema import visits
from trapline_hub.terms import VOUCHED, Review

MANIFEST = "manifest.csv"
COLUMNS = ("path", "label", "site", "date", "individual")

# Only a person's "no animal" is an empty view: neither "unsure" nor a model's silence is one.
_DECIDED = (visits.c.review.in_((*VOUCHED, Review.NOTHING)), visits.c.taxon != UNFAMILIAR)

log = logging.getLogger(__name__)


def write_training(selection: Selection, folder: Path) -> int:
    """A model has one sense, so a manifest has too."""
    reviewed = [
        sense
        for sense in Sense
        if selection.db.scalar(
            select(exists().where(*_DECIDED, *selection.scope(visits), visits.c.sense == sense))
        )
    ]
    if len(reviewed) > 1:
        log.warning("these are the pictures: --sense hydrophone exports the reviewed sound")
    rows = _rows(selection, reviewed[0], folder) if reviewed else ()
    count = write_sheet(folder / MANIFEST, COLUMNS, rows)
    if not count:
        raise InputError(f"no {selection.origin} record with evidence has been reviewed")
    return count


def _rows(selection: Selection, sense: Sense, folder: Path) -> Iterator[Cells]:
    subfolder = f"{selection.origin}-{sense}"
    (folder / subfolder).mkdir()
    for record in selection.records(*_DECIDED, visits.c.sense == sense, media=True):
        visit = record.visit
        piece = record.media.picture if sense == Sense.CAMERA else record.media.sound
        if piece and (data := piece.read(selection.db)):
            path = f"{subfolder}/{record.id}.{piece.extension}"
            (folder / path).write_bytes(data)
            yield {
                "path": path,
                "label": visit.label if visit.review == Review.CONFIRMED else visit.taxon,
                "site": visit.station,
                "date": record.time.date(),
                "individual": visit.visit,
            }
