"""A folder of fetched photos. Its manifest holds their credit, and is how a fetch resumes."""

import logging
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from trapline.camera.images import read_image
from trapline.errors import InputError
from trapline.saving import write_whole
from trapline.tables import read_table
from trapline.taxonomy import key
from trapline.text import no_formula
from trapline_training.fetch.inaturalist import (
    INaturalist,
    Observation,
    Photo,
    Taxon,
    UnusableError,
)
from trapline_training.manifest import MANIFEST_NAME, write_manifest

logger = logging.getLogger(__name__)

OPEN_LICENCES = ("cc0", "cc-by", "cc-by-sa")
NON_COMMERCIAL_LICENCES = ("cc-by-nc", "cc-by-nc-sa")
MAX_FAILURES_IN_A_ROW = 10

_OBSERVATION_URL = "https://www.inaturalist.org/observations/{}"


class PhotoFolder:
    def __init__(
        self, folder: Path, source: INaturalist, licences: Collection[str], per_observer: int
    ) -> None:
        self.manifest = folder / MANIFEST_NAME
        self._source, self._licences, self._per_observer = source, licences, per_observer
        rows = read_table(self.manifest, ("path", "label")) if self.manifest.exists() else []
        self._rows = [row.cells for row in rows]

    def held(self, taxon: Taxon) -> list[dict[str, str]]:
        """A photo that the user has deleted does not count, and is not fetched again."""
        return [
            row
            for row in self._rows
            if key(row.get("label", "")) == key(taxon.name)
            and (self.manifest.parent / row.get("path", "")).is_file()
        ]

    def fill(self, taxon: Taxon, wanted: int) -> int:
        """Adds one photo for each observation until there are enough. Gives how many were added."""
        observers = Counter(row.get("site") for row in self.held(taxon))
        before, failures = observers.total(), 0
        if before >= wanted:
            return 0
        seen = {row.get("source") for row in self._rows}
        for observation in self._source.observations(taxon, self._licences):
            # The search matches an observation if any one of its photos has such a licence.
            usable = (
                p for p in observation.photos if (p.license_code or "").lower() in self._licences
            )
            photo, observer = next(usable, None), observation.user.login
            known = _OBSERVATION_URL.format(observation.id) in seen
            if photo is None or known or observers[observer] >= self._per_observer:
                continue
            try:
                self._add(taxon, observation, photo)
            except UnusableError as error:
                logger.warning("Left out the photo of observation %d: %s", observation.id, error)
                if (failures := failures + 1) == MAX_FAILURES_IN_A_ROW:
                    raise InputError(f"{failures} photos in a row failed: {error}") from error
                continue
            observers[observer], failures = observers[observer] + 1, 0
            if observers.total() % 25 == 0:
                logger.info("%s: %d of %d", taxon.name, observers.total(), wanted)
            if observers.total() >= wanted:
                break
        return observers.total() - before

    def _add(self, taxon: Taxon, observation: Observation, photo: Photo) -> None:
        if not photo.url:
            raise UnusableError("it has no address")
        suffix = re.search(r"\.(png|gif)\b", photo.url.lower())
        name = f"{observation.id}-{photo.id}{suffix[0] if suffix else '.jpg'}"
        path = Path(re.sub(r"\W+", "_", taxon.name), name)
        file = self.manifest.parent / path
        write_whole(file, self._source.download(photo.url.replace("/square.", "/medium.")))
        try:
            read_image(file, min_side=1)
        except InputError as error:
            file.unlink()
            raise UnusableError(str(error)) from error
        row = {
            "path": path.as_posix(),
            "label": taxon.name,
            "site": observation.user.login,
            "observed_on": observation.observed_on or "",
            "licence": (photo.license_code or "").upper(),
            "attribution": photo.attribution or observation.user.login,
            "source": _OBSERVATION_URL.format(observation.id),
        }
        self._rows.append({column: no_formula(text) for column, text in row.items()})
        write_manifest(self.manifest, self._rows)
