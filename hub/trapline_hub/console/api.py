"""What is not a page: the JSON API, evidence, and the live feed."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse

from trapline.errors import StoreError
from trapline.messages import MEDIA_TYPES
from trapline_hub import wording
from trapline_hub.activity import DAY_S
from trapline_hub.console import access, places, pulse, queries
from trapline_hub.console.office import TheOffice
from trapline_hub.console.pages import Days, Number
from trapline_hub.console.queries import Page, Search, Text
from trapline_hub.evidence import Piece
from trapline_hub.review import MissingError
from trapline_hub.store.database import AnyRow
from trapline_hub.terms import LEVELS

FEED_S = 1.0
KEEPALIVE_BEATS = 20

_RANGE = re.compile(r"bytes=([0-9]{1,15})-([0-9]{0,15})")
_TIME_ENDINGS = ("time", "_at", "_since")

router = APIRouter()


@router.get("/api/cases")
def cases(office: TheOffice, closed: bool = False, page: Page = 1) -> Response:
    with office.database.reading() as db:
        cards = queries.inbox(db, closed=closed, page=page)
    rows = [
        _fields(card.case) | {"size": card.size, "visits": list(map(_visit, card.sightings))}
        for card in cards.items
    ]
    return JSONResponse({"cases": rows, "more": cards.has_more})


@router.get("/api/visits")
def visits(office: TheOffice, wanted: Annotated[Search, Query()]) -> Response:
    with office.database.reading() as db:
        found = queries.search(db, wanted)
    return JSONResponse({"visits": list(map(_visit, found.items)), "more": found.has_more})


@router.get("/api/stations")
def stations(office: TheOffice) -> Response:
    with office.database.reading() as db:
        every = queries.standings(db, time.time())
    rows = [_fields(each.station) | {"state": each.state, "cause": each.cause} for each in every]
    return JSONResponse({"stations": rows})


@router.get("/api/map")
def map_points(office: TheOffice, taxon: Text = "", days: Days = 0) -> Response:
    now = time.time()
    with office.database.reading() as db:
        seen = places.sightings(db, taxon, now - days * DAY_S if days else None)
        return JSONResponse({"stations": places.stations(db, now), "sightings": seen})


@router.get("/evidence/{number}.{extension}")
def evidence(request: Request, office: TheOffice, number: Number, extension: Text) -> Response:
    with office.database.reading() as db:
        data = Piece(number, extension).read(db)
    if data is None:
        raise MissingError("there is no such evidence, or it was erased")
    headers = {"accept-ranges": "bytes", "content-type": MEDIA_TYPES[extension]}
    # Safari plays sound only from a server that answers ranges.
    if asked := _RANGE.fullmatch(request.headers.get("range", "")):
        first, last = int(asked[1]), min(int(asked[2] or len(data)), len(data) - 1)
        if first <= last:
            headers["content-range"] = f"bytes {first}-{last}/{len(data)}"
            return Response(data[first : last + 1], 206, headers)
    return Response(data, headers=headers)


@router.get("/events")
async def events(request: Request, office: TheOffice) -> Response:
    """Sends a stamp whenever the inbox or the hub's health changes, while the login holds."""

    def look() -> str | None:
        try:
            access.current_user(request, office)
            with office.database.reading() as db:
                return pulse.take(db, office, time.time()).stamp
        except (HTTPException, StoreError):
            return None

    async def stamps() -> AsyncIterator[str]:
        last, quiet = None, 0
        while not office.closing.is_set() and (stamp := await run_in_threadpool(look)):
            quiet += 1
            if stamp != last or quiet >= KEEPALIVE_BEATS:
                last, quiet = stamp, 0
                yield f"data: {stamp}\n\n"
            await asyncio.sleep(FEED_S)

    unbuffered = {"x-accel-buffering": "no"}
    return StreamingResponse(stamps(), media_type="text/event-stream", headers=unbuffered)


def _visit(sighting: queries.Sighting) -> dict[str, Any]:
    paths = {name: piece and piece.path for name, piece in vars(sighting.media).items()}
    return _fields(sighting.visit) | paths


def _fields(row: AnyRow) -> dict[str, Any]:
    fields = row._asdict()
    offset = fields.pop("utc_offset", 0)
    if "urgency" in fields:
        fields["level"] = LEVELS[fields.pop("urgency")]
    for name, value in fields.items():
        if value and name.endswith(_TIME_ENDINGS):
            fields[name] = wording.local(value, offset).isoformat(timespec="seconds")
    return fields
