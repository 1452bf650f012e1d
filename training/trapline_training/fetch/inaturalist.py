"""A client for the two calls of iNaturalist's API, version 1, that finding photos needs."""

import logging
from collections.abc import Collection, Iterator
from itertools import count
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from trapline.errors import InputError
from trapline.taxonomy import key, tidy
from trapline_training.fetch.allowance import MAX_DOWNLOAD_BYTES, Allowance

logger = logging.getLogger(__name__)

API_URL = "https://api.inaturalist.org/v1"
PER_PAGE = 200
ATTEMPTS = 5
FIRST_RETRY_S = 4
LONGEST_RETRY_S = 600


class UnusableError(InputError):
    """One name or one photo cannot be had. The rest may still be."""


class Taxon(BaseModel):
    id: int
    name: str
    rank: str = ""
    is_active: bool = True
    matched_term: str | None = None
    """The name that the search matched: a synonym or a common name, if not the taxon's own."""
    current_synonymous_taxon_ids: list[int] | None = None


class Photo(BaseModel):
    id: int
    url: str | None = None
    license_code: str | None = None
    attribution: str | None = None


class User(BaseModel):
    login: str


class Observation(BaseModel):
    id: int
    user: User
    quality_grade: str
    observed_on: str | None = None
    photos: list[Photo] = []


Item = TypeVar("Item", Taxon, Observation)


class _Page(BaseModel):
    results: list[object]


class INaturalist:
    def __init__(self, client: httpx.Client, allowance: Allowance) -> None:
        self._client, self._allowance = client, allowance

    def taxon(self, name: str) -> Taxon:
        """The accepted taxon for a name, a synonym or a number. A near match is never taken."""
        if name.isdecimal():
            matches = self._results(Taxon, f"taxa/{name}")
        else:
            found = self._results(Taxon, "taxa", q=tidy(name), is_active="any", per_page=PER_PAGE)
            named = [taxon for taxon in found if key(taxon.name) == key(name)]
            known_as = [t for t in found if key(t.matched_term or "") == key(name)]
            active = ([t for t in tier if t.is_active] for tier in (named, known_as))
            matches = next(filter(None, active), named)
            if not matches:
                near = ", ".join(taxon.name for taxon in found[:3])
                raise UnusableError(
                    f"iNaturalist knows no {name}" + f" (it has {near})" * bool(near)
                )
        successors = {
            i for t in matches if not t.is_active for i in t.current_synonymous_taxon_ids or ()
        }
        if successors:
            matches = self._results(Taxon, f"taxa/{','.join(map(str, sorted(successors)))}")
        matches = [taxon for taxon in matches if taxon.is_active]
        if not matches:
            raise UnusableError(f"iNaturalist has no current taxon for {name}")
        if len(matches) > 1:
            choices = ", ".join(f"{t.id} ({t.rank} {t.name})" for t in matches)
            raise UnusableError(f"{name} may be several taxa, so give its number: {choices}")
        return matches[0]

    def observations(self, taxon: Taxon, licences: Collection[str]) -> Iterator[Observation]:
        """Research grade, oldest first. It pages by id, since page numbers end at 10,000."""
        last = 0
        while True:
            page = self._results(
                Observation,
                "observations",
                taxon_id=taxon.id,
                quality_grade="research",
                photos="true",
                photo_license=",".join(licences),
                order_by="id",
                order="asc",
                id_above=last,
                per_page=PER_PAGE,
            )
            if not (fresh := [found for found in page if found.id > last]):
                return
            yield from (found for found in fresh if found.quality_grade == "research")
            last = max(found.id for found in fresh)

    def download(self, url: str, **query: str | int) -> bytes:
        """Waits and tries again while the server is busy, for as long as it asks."""
        for attempt in count(1):
            wait_s = FIRST_RETRY_S * 2 ** (attempt - 1)
            try:
                return self._request(url, query)
            except httpx.HTTPStatusError as error:
                response = error.response
                cause = f"{response.url.host} answered {response.status_code}"
                if (
                    response.status_code != httpx.codes.TOO_MANY_REQUESTS
                    and not response.is_server_error
                ):
                    raise UnusableError(cause) from error
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    wait_s = int(asked)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
                raise UnusableError(f"{url} is not a web address") from error
            except httpx.RequestError as error:
                cause = f"cannot reach {error.request.url.host}: {error}"
            if attempt == ATTEMPTS or wait_s > LONGEST_RETRY_S:
                break
            logger.warning("%s. Trying again in %d s.", cause, wait_s)
            self._allowance.sleep(wait_s)
        raise InputError(f"{cause}. Run the same command later, and it goes on from here")

    def _request(self, url: str, query: dict[str, str | int]) -> bytes:
        self._allowance.wait_turn()
        content = bytearray()
        try:
            with self._client.stream("GET", url, params=query or None) as response:
                response.raise_for_status()
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_DOWNLOAD_BYTES:
                        raise UnusableError(f"{url} is over {MAX_DOWNLOAD_BYTES // 10**6} MB")
        finally:
            self._allowance.charge(len(content))
        return bytes(content)

    def _results(self, kind: type[Item], path: str, **query: str | int) -> list[Item]:
        try:
            page = _Page.model_validate_json(self.download(path, **query))
            return [kind.model_validate(result) for result in page.results]
        except ValidationError as error:
            raise InputError(
                f"{self._client.base_url} does not answer as iNaturalist does"
            ) from error
