"""Camera Trap Data Package 1.0.2: one event-level observation a visit."""

import json
import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import func, select

from trapline.errors import InputError
from trapline.taxonomy import HUMAN, NOTHING, UNFAMILIAR
from trapline_hub import wording
from trapline_hub.exports.deployments import Deployment, Deployments
from trapline_hub.exports.selection import CELL_DEGREES, Record, Selection
from trapline_hub.exports.sheets import Cells, timestamp, write_sheet
from trapline_hub.store.schema import visits
from trapline_hub.terms import LEVELS, Review

STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
DESCRIPTOR = "datapackage.json"

_RANKS = {"kingdom", "phylum", "class", "order", "family", "genus", "species", "subspecies"}
_COLUMNS = {
    "deployments": (
        "deploymentID locationID locationName latitude longitude coordinateUncertainty "
        "deploymentStart deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight "
        "cameraDepth cameraTilt cameraHeading detectionDistance timestampIssues baitUse "
        "featureType habitat deploymentGroups deploymentTags deploymentComments"
    ),
    "media": (
        "mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype "
        "exifData favorite mediaComments"
    ),
    "observations": (
        "observationID deploymentID mediaID eventID eventStart eventEnd observationLevel "
        "observationType cameraSetupType scientificName count lifeStage sex behavior individualID "
        "individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY bboxWidth "
        "bboxHeight classificationMethod classifiedBy classificationTimestamp "
        "classificationProbability observationTags observationComments"
    ),
}

log = logging.getLogger(__name__)


def write_camtrap(selection: Selection, folder: Path) -> int:
    deployments = Deployments(selection)
    unplaced = selection.db.scalar(
        select(func.count()).where(*selection.scope(visits), ~selection.placed(visits))
    )
    if not list(deployments):
        if unplaced:
            raise InputError("Camtrap DP needs a position: give one with --position LAT,LON")
        raise InputError(f"Camtrap DP cannot be empty, and there is no {selection.origin} record")
    if unplaced:
        log.warning("left out %d records that have no position: see --position", unplaced)

    def write(name: str, rows: Iterator[Cells]) -> int:
        return write_sheet(folder / f"{name}.csv", _COLUMNS[name].split(), rows)

    write("deployments", map(_deployment, deployments))
    write("media", _media(selection, deployments, folder))
    count = write(
        "observations",
        (_observation(r, deployments) for r in selection.records(selection.placed(visits))),
    )
    package = json.dumps(_package(selection, list(deployments)), indent=2, ensure_ascii=False)
    (folder / DESCRIPTOR).write_text(package + "\n", encoding="utf-8")
    return count


def _deployment(deployment: Deployment) -> Cells:
    place = deployment.place
    return {
        "deploymentID": deployment.id,
        "locationID": place.station,
        "locationName": place.title,
        "latitude": place.latitude,
        "longitude": place.longitude,
        "coordinateUncertainty": place.uncertainty_m,
        "deploymentStart": timestamp(wording.local(deployment.start, deployment.utc_offset)),
        "deploymentEnd": timestamp(wording.local(deployment.end, deployment.utc_offset)),
        "timestampIssues": deployment.clock_unsure,
        "deploymentTags": f"effortHours:{deployment.working_s / 3600:.1f}",
    }


def _media(selection: Selection, deployments: Deployments, folder: Path) -> Iterator[Cells]:
    (folder / "media").mkdir()
    for record in selection.records(
        selection.placed(visits), visits.c.evidence == "follows", media=True
    ):
        for piece in filter(None, (record.media.picture, record.media.sound)):
            name = f"{record.id}.{piece.extension}"
            # The standard forbids ".." in a path, and a station's name may hold it.
            path = f"media/{piece.id}.{piece.extension}"
            (folder / path).write_bytes(piece.read(selection.db) or b"")
            yield {
                "mediaID": name,
                "deploymentID": deployments.of(record).id,
                "timestamp": timestamp(record.time),
                "filePath": path,
                "filePublic": False,
                "fileName": name,
                "fileMediatype": piece.media_type,
            }


def _observation(record: Record, deployments: Deployments) -> Cells:
    visit = record.visit
    kind = {NOTHING: "blank", UNFAMILIAR: "unknown", HUMAN: "human"}.get(visit.taxon, "animal")
    if visit.review == Review.UNSURE:
        kind = "unknown"
    named = kind in ("animal", "human")
    return {
        "observationID": record.id,
        "deploymentID": deployments.of(record).id,
        "eventID": record.id,
        "eventStart": timestamp(record.time),
        "eventEnd": timestamp(record.time),
        "observationLevel": "event",
        "observationType": kind,
        "scientificName": visit.scientific_name if named else None,
        "classificationMethod": "human" if visit.review else "machine",
        "classifiedBy": visit.reviewed_by or visit.model,
        "classificationTimestamp": timestamp(wording.local(visit.reviewed_at or visit.time)),
        "classificationProbability": None if visit.review else visit.confidence,
        "observationTags": f"level:{LEVELS[visit.urgency]} | sense:{visit.sense}",
        "observationComments": visit.taxon if named and not visit.scientific_name else None,
    }


def _package(selection: Selection, deployments: list[Deployment]) -> dict[str, object]:
    settings = selection.settings
    east = [d.place.longitude for d in deployments if d.place.longitude is not None]
    north = [d.place.latitude for d in deployments if d.place.latitude is not None]
    w, s, e, n = min(east), min(north), max(east), max(north)
    blurred = any(deployment.place.uncertainty_m for deployment in deployments)
    contact = {"email": settings.contact} if settings.contact else {}
    return {
        "profile": f"{STANDARD}/camtrap-dp-profile.json",
        "title": settings.name,
        "created": timestamp(datetime.now(UTC)),
        "contributors": [{"title": settings.name, "role": "contact", **contact}],
        "project": {
            "title": settings.name,
            "samplingDesign": "targeted",
            "captureMethod": ["activityDetection"],
            "individualAnimals": False,
            "observationLevel": ["event"],
        },
        **({"coordinatePrecision": CELL_DEGREES} if blurred else {}),
        "spatial": {"type": "Polygon", "coordinates": [[[w, s], [e, s], [e, n], [w, n], [w, s]]]},
        "temporal": {
            "start": str(min(wording.local(d.start, d.utc_offset).date() for d in deployments)),
            "end": str(max(wording.local(d.end, d.utc_offset).date() for d in deployments)),
        },
        "taxonomic": _taxa(selection),
        "resources": [
            {
                "name": name,
                "path": f"{name}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "mediatype": "text/csv",
                "encoding": "utf-8",
                "schema": f"{STANDARD}/{name}-table-schema.json",
            }
            for name in _COLUMNS
        ],
    }


def _taxa(selection: Selection) -> list[dict[str, str]]:
    name = visits.c.scientific_name
    sure = visits.c.review.is_distinct_from(Review.UNSURE)
    named = select(name, func.min(visits.c.rank)).group_by(name).order_by(name)
    rows = selection.db.execute(
        named.where(*selection.scope(visits), selection.placed(visits), sure, name != "")
    )
    return [
        {"scientificName": taxon} | ({"taxonRank": rank} if rank in _RANKS else {})
        for taxon, rank in rows
    ]
