from pathlib import Path
from typing import Annotated

import typer

from trapline.errors import ConfigError
from trapline.messages import Position
from trapline.terms import Origin, Sense
from trapline_hub.commands.options import DatabaseOption, DataOption
from trapline_hub.exports.formats import Format, write
from trapline_hub.exports.selection import Selection
from trapline_hub.settings import HubSettings
from trapline_hub.store.database import Database


def export(
    data: DataOption,
    kind: Annotated[Format, typer.Option("--format", case_sensitive=False)],
    out: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A file, or for camtrap-dp and training a folder or a .zip."
        ),
    ],
    origin: Annotated[Origin, typer.Option(case_sensitive=False)] = Origin.LIVE,
    sense: Annotated[Sense | None, typer.Option(help="Only pictures, or only sound.")] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Do not coarsen the places of endemic species.")
    ] = False,
    unreviewed: Annotated[
        bool, typer.Option("--unreviewed", help="In dwca, add what nobody has confirmed.")
    ] = False,
    position: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="For replays that were given none.")
    ] = None,
    database: DatabaseOption = None,
) -> None:
    """Write the hub's records in an open format."""
    settings = HubSettings.load(data, database=database)
    with Database(data, settings.database, create=False) as store, store.reading() as db:
        selection = Selection(
            db,
            settings,
            origin,
            sense,
            exact=exact,
            unreviewed=unreviewed,
            position=_position(position),
        )
        count = write(kind, selection, out)
    print(f"Wrote {count:,} {origin} record{'' if count == 1 else 's'} to {out}")


def _position(text: str | None) -> Position | None:
    if text is None:
        return None
    try:
        latitude, longitude = map(float, text.split(","))
        return Position(latitude=latitude, longitude=longitude)
    except ValueError as error:
        raise ConfigError("write --position in degrees, such as 27.96,-15.59") from error
