"""A Darwin Core Archive of occurrences, as GBIF takes it."""

from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from sqlalchemy import ColumnElement, or_

from trapline.taxonomy import HUMAN, shipped
from trapline.terms import Status
from trapline_hub import wording
from trapline_hub.exports.selection import CELL_DEGREES, Record, Selection
from trapline_hub.exports.sheets import Cells, timestamp, write_sheet
from trapline_hub.settings import HubSettings
from trapline_hub.store.schema import visits
from trapline_hub.terms import VOUCHED, Clock

TERMS = "http://rs.tdwg.org/dwc/terms/"
CORE = "occurrence.csv"
METADATA = "eml.xml"

_HIGHER_RANKS = ("class", "order", "family", "genus")
_COLUMNS = (
    *("occurrenceID", "basisOfRecord", "occurrenceStatus", "eventDate", "eventRemarks"),
    *("samplingProtocol", "scientificName", "vernacularName", "taxonRank", "kingdom", "class"),
    *("order", "family", "genus", "establishmentMeans", "locationID", "locality"),
    *("decimalLatitude", "decimalLongitude", "geodeticDatum", "coordinateUncertaintyInMeters"),
    *("dataGeneralizations", "identifiedBy", "dateIdentified"),
    *("identificationVerificationStatus", "identificationRemarks"),
)
_MEANS = {
    Status.INVASIVE: "introduced",
    Status.ENDEMIC: "nativeEndemic",
    Status.NATIVE: "native",
}
_PROTOCOLS = {"camera": "camera trap", "hydrophone": "passive acoustic monitoring"}


def write_darwin(selection: Selection, folder: Path) -> int:
    accepted: ColumnElement[bool] = visits.c.review.in_(VOUCHED)
    if selection.unreviewed:
        accepted = or_(accepted, visits.c.review.is_(None))
    records = selection.records(accepted, visits.c.scientific_name.not_in(("", HUMAN)))
    count = write_sheet(folder / CORE, _COLUMNS, map(_occurrence, records))
    for name, root in (("meta.xml", _layout()), (METADATA, _description(selection.settings))):
        indent(root)
        ElementTree(root).write(folder / name, encoding="utf-8", xml_declaration=True)
    return count


def _occurrence(record: Record) -> Cells:
    visit, place = record.visit, record.place
    lineage = shipped().lineage(visit.scientific_name)
    blur = f"Coordinates are the centre of a cell of {CELL_DEGREES} degrees"
    return {
        "occurrenceID": f"trapline:{record.id}",
        "basisOfRecord": "MachineObservation",
        "occurrenceStatus": "present",
        "eventDate": timestamp(record.time),
        "eventRemarks": "The clock may have been wrong" if visit.clock == Clock.UNSURE else None,
        "samplingProtocol": _PROTOCOLS[visit.sense],
        "scientificName": visit.scientific_name,
        "vernacularName": visit.common_name,
        "taxonRank": visit.rank,
        "kingdom": "Animalia",
        **{taxon.rank: taxon.name for taxon in lineage if taxon.rank in _HIGHER_RANKS},
        "establishmentMeans": _MEANS.get(visit.status),
        "locationID": place.station,
        "locality": place.title,
        "decimalLatitude": place.latitude,
        "decimalLongitude": place.longitude,
        "geodeticDatum": None if place.latitude is None else "EPSG:4326",
        "coordinateUncertaintyInMeters": place.uncertainty_m,
        "dataGeneralizations": blur if place.uncertainty_m else None,
        "identifiedBy": visit.reviewed_by,
        "dateIdentified": visit.reviewed_at and timestamp(wording.local(visit.reviewed_at)),
        "identificationVerificationStatus": "verified" if visit.review else "unverified",
        "identificationRemarks": f"Model {visit.model}: {visit.label}, {visit.confidence:.2f}",
    }


def _layout() -> Element:
    archive = Element("archive", xmlns="http://rs.tdwg.org/dwc/text/", metadata=METADATA)
    core = SubElement(
        archive,
        "core",
        rowType=f"{TERMS}Occurrence",
        encoding="UTF-8",
        fieldsTerminatedBy=",",
        fieldsEnclosedBy='"',
        linesTerminatedBy="\\n",
        ignoreHeaderLines="1",
    )
    _add(core, "files/location", CORE)
    SubElement(core, "id", index="0")
    for index, column in enumerate(_COLUMNS):
        SubElement(core, "field", index=str(index), term=TERMS + column)
    return archive


def _description(settings: HubSettings) -> Element:
    today = str(datetime.now(UTC).date())
    names = {"xmlns:eml": "eml://ecoinformatics.org/eml-2.1.1", "system": "trapline"}
    root = Element("eml:eml", names, packageId=f"{settings.name} {today}")
    dataset = SubElement(root, "dataset")

    def party(role: str) -> None:
        element = SubElement(dataset, role)
        _add(element, "organizationName", settings.name)
        if settings.contact:
            _add(element, "electronicMailAddress", settings.contact)

    _add(dataset, "title", f"Animals recorded by {settings.name}")
    party("creator")
    party("metadataProvider")
    _add(dataset, "pubDate", today)
    _add(dataset, "language", "en")
    summary = (
        "Visits of animals to camera traps and hydrophones, named by a model on the station. "
        "Records that a person has checked are marked as verified."
    )
    _add(dataset, "abstract/para", summary)
    party("contact")
    return root


def _add(parent: Element, path: str, text: str) -> None:
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text
