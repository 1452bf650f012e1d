"""One row or one point a visit: CSV for spreadsheets, GeoJSON for maps."""

import json
from pathlib import Path

from trapline_hub import wording
from trapline_hub.exports.selection import Record, Selection
from trapline_hub.exports.sheets import timestamp, write_sheet
from trapline_hub.terms import LEVELS

_COPIED = (
    *("origin", "sense", "label", "confidence", "model", "taxon", "scientific_name"),
    *("common_name", "rank", "status", "clock", "review", "reviewed_by", "assignee", "outcome"),
)
COLUMNS = [
    *("id", "time", "station", "station_title", "latitude", "longitude", "uncertainty_m", "level"),
    *_COPIED,
    *("reviewed_at", "case"),
]


def write_csv(selection: Selection, path: Path) -> int:
    return write_sheet(path, COLUMNS, map(_fields, selection.records()))


def write_geojson(selection: Selection, path: Path) -> int:
    count = 0
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for count, record in enumerate(selection.records(), 1):
            fields = _fields(record)
            where = [fields.pop("longitude"), fields.pop("latitude")]
            point = None if None in where else {"type": "Point", "coordinates": where}
            feature = {"type": "Feature", "id": record.id, "geometry": point, "properties": fields}
            file.write(("\n" if count == 1 else ",\n") + json.dumps(feature, ensure_ascii=False))
        file.write("\n]}\n")
    return count


def _fields(record: Record) -> dict[str, object]:
    visit, place = record.visit._mapping, record.place
    return {
        "id": record.id,
        "time": timestamp(record.time),
        "station": place.station,
        "station_title": place.title,
        "latitude": place.latitude,
        "longitude": place.longitude,
        "uncertainty_m": place.uncertainty_m,
        "level": LEVELS[visit["urgency"]],
        **{name: visit[name] for name in _COPIED},
        "reviewed_at": visit["reviewed_at"] and timestamp(wording.local(visit["reviewed_at"])),
        "case": visit["case_id"],
    }
