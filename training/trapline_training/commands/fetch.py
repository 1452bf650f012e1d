import logging
from contextlib import closing
from importlib import metadata
from pathlib import Path
from typing import Annotated

import httpx
import typer

from trapline.commands.options import JsonOption, print_json
from trapline.errors import InputError
from trapline.starters import cache_folder
from trapline.taxonomy import key
from trapline_training.fetch.allowance import Allowance
from trapline_training.fetch.collection import NON_COMMERCIAL_LICENCES, OPEN_LICENCES, PhotoFolder
from trapline_training.fetch.inaturalist import API_URL, INaturalist, UnusableError

logger = logging.getLogger(__name__)

TIMEOUT_S = 60


def fetch(
    names: Annotated[
        list[str],
        typer.Argument(metavar="SPECIES...", help="Names, or iNaturalist's taxon numbers."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the photos and their manifest.")
    ] = Path("photos"),
    limit: Annotated[int, typer.Option(min=1, help="Photos of each species.")] = 200,
    per_observer: Annotated[
        int, typer.Option(min=1, help="Photos of one species from one observer, at most.")
    ] = 10,
    non_commercial: Annotated[
        bool, typer.Option("--non-commercial", help="Also take CC BY-NC and BY-NC-SA photos.")
    ] = False,
    api: Annotated[str, typer.Option(metavar="URL", help="The API's address.")] = API_URL,
    as_json: JsonOption = False,
) -> None:
    """Download research-grade, openly licensed photos from iNaturalist. Run it again to resume."""
    licences = OPEN_LICENCES + NON_COMMERCIAL_LICENCES * non_commercial
    headers = {"User-Agent": f"Trapline/{metadata.version('trapline')}"}
    faults = []
    with (
        closing(Allowance(cache_folder() / "requests.sqlite", api)) as allowance,
        httpx.Client(
            base_url=api, headers=headers, timeout=TIMEOUT_S, follow_redirects=True
        ) as client,
    ):
        source = INaturalist(client, allowance)
        folder = PhotoFolder(output, source, licences, per_observer)
        for name in names:
            try:
                taxon = source.taxon(name)
                if key(taxon.name) != key(name):
                    logger.info("iNaturalist has %s as %s, which is its label.", name, taxon.name)
                added = folder.fill(taxon, limit)
            except UnusableError as error:
                faults.append(str(error))
                continue
            held = len(folder.held(taxon))
            if as_json:
                print_json({"name": name, "label": taxon.name, "photos": held, "new": added})
            else:
                print(f"{taxon.name}: {held} photos, {added} of them new", flush=True)
            if not held:
                hint = "" if non_commercial else " (--non-commercial admits more)"
                faults.append(
                    f"{taxon.name} has no research-grade photo under an open licence{hint}"
                )
    if faults:
        raise InputError("; ".join(faults))
    logger.info("The manifest is %s", folder.manifest)
