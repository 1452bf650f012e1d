"""The pages."""

import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from pydantic import BeforeValidator
from sqlalchemy import ColumnElement, Connection, select
from starlette.background import BackgroundTask

from trapline.taxonomy import NOTHING, UNFAMILIAR, shipped
from trapline.terms import Origin, Sense
from trapline_hub import accounts, health
from trapline_hub.console import charts, queries
from trapline_hub.console.access import Reviewer
from trapline_hub.console.office import Office, TheOffice
from trapline_hub.console.queries import Page, Paged, Search, Text
from trapline_hub.console.rendering import page as render
from trapline_hub.exports import formats
from trapline_hub.exports.selection import Selection
from trapline_hub.names import display
from trapline_hub.review import MissingError
from trapline_hub.store.database import AnyRow
from trapline_hub.store.schema import (
    actions,
    deliveries,
    notices,
    set_aside,
    stations,
    taxa,
)

STATIONS_A_PAGE = 60
LISTED = 30
HISTORY = 100

Number = Annotated[int, InPath(ge=0, le=queries.MAX_ID)]
Days = Annotated[int, Query(ge=0, le=3660)]

router = APIRouter()


@router.get("/")
def inbox(request: Request, office: TheOffice, closed: bool = False, page: Page = 1) -> Response:
    with office.database.reading() as db:
        cards = queries.inbox(db, closed=closed, page=page)
        has_stations = db.scalar(select(stations.c.id).limit(1)) is not None
        values = {"cards": cards, "closed": closed, "has_stations": has_stations}
        return render("inbox.html", request, office, db, **values, **_choices(db, office))


@router.get("/cases/{number}")
def case(request: Request, office: TheOffice, number: Number, page: Page = 1) -> Response:
    with office.database.reading() as db:
        card, sightings = queries.card(db, number), queries.of_case(db, number, page)
        of_visits = actions.c.visit_id.in_([each.visit.id for each in sightings.items])
        history = _history(db, (actions.c.case_id == number) | of_visits)
        values = {"card": card, "sightings": sightings, "history": history}
        return render("case.html", request, office, db, **values, **_choices(db, office))


@router.get("/visits/{number}")
def visit(request: Request, office: TheOffice, number: Number) -> Response:
    with office.database.reading() as db:
        sighting = queries.sighting(db, number)
        values = {"sighting": sighting, "history": _history(db, actions.c.visit_id == number)}
        return render("visit.html", request, office, db, **values, **_choices(db, office))


@router.get("/records")
def records(request: Request, office: TheOffice, wanted: Annotated[Search, Query()]) -> Response:
    with office.database.reading() as db:
        values = {"found": queries.search(db, wanted), "wanted": wanted}
        return render("records.html", request, office, db, **values, **_filters(db))


@router.get("/map")
def map_page(request: Request, office: TheOffice, taxon: Text = "", days: Days = 0) -> Response:
    with office.database.reading() as db:
        values = {"taxa": _taxa(db), "taxon": taxon, "days": days, "settings": office.settings}
        return render("map.html", request, office, db, **values)


@router.get("/stations")
def station_list(request: Request, office: TheOffice, page: Page = 1) -> Response:
    with office.database.reading() as db:
        every = queries.standings(db, time.time())
        rest = every[(page - 1) * STATIONS_A_PAGE :]
        shown = Paged(rest[:STATIONS_A_PAGE], page, len(rest) > STATIONS_A_PAGE)
        beats = queries.heartbeats(db, [each.station.id for each in shown.items])
        values = {"shown": shown, "beats": beats, "counts": Counter(each.state for each in every)}
        return render("stations.html", request, office, db, **values)


@router.get("/stations/{name}")
def station(request: Request, office: TheOffice, name: Text) -> Response:
    with office.database.reading() as db:
        row, now = db.execute(select(stations).where(stations.c.id == name)).first(), time.time()
        if row is None:
            raise MissingError("there is no such station")
        values = {
            "standing": queries.Standing(row, *health.condition(row, now)),
            "latest": queries.search(db, Search(station=name), size=5),
            "charts": charts.draw(db, name, None, 30, now),
        }
        return render("station.html", request, office, db, **values, taxa=_taxa(db))


@router.get("/activity")
def activity(
    request: Request,
    office: TheOffice,
    station: Text = "",
    origin: Origin | None = None,
    days: Annotated[int, Query(ge=1, le=3660)] = 30,
) -> Response:
    with office.database.reading() as db:
        drawn = charts.draw(db, station, origin, days, time.time())
        values = {"charts": drawn, "station": station, "days": days}
        return render("activity.html", request, office, db, **values, **_filters(db))


@router.get("/export")
def export_page(request: Request, office: TheOffice) -> Response:
    with office.database.reading() as db:
        return render("export.html", request, office, db)


@router.get("/export/download")
def download(
    office: TheOffice,
    _: Reviewer,
    kind: Annotated[formats.Format, Query(alias="format")],
    origin: Origin = Origin.LIVE,
    sense: Annotated[Sense | None, BeforeValidator(lambda sense: sense or None)] = None,
    exact: bool = False,
    unreviewed: bool = False,
) -> Response:
    with ExitStack() as stack, office.database.reading() as db:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), formats.file_name(kind))
        selection = Selection(
            db, office.settings, origin, sense, exact=exact, unreviewed=unreviewed
        )
        formats.write(kind, selection, path)
        tidy_up = BackgroundTask(stack.pop_all().close)
        return FileResponse(path, filename=path.name, background=tidy_up)


@router.get("/system")
def system(request: Request, office: TheOffice) -> Response:
    with office.database.reading() as db:
        latest = db.execute(select(notices).order_by(notices.c.id.desc()).limit(LISTED)).all()
        sent = select(deliveries).where(deliveries.c.notice_id.in_([row.id for row in latest]))
        aside = select(set_aside).order_by(set_aside.c.time.desc()).limit(LISTED)
        values = {
            "notices": latest,
            "deliveries": db.execute(sent).all(),
            "aside": db.execute(aside).all(),
            "services": office.services,
            "settings": office.settings,
            "people": accounts.everyone(db),
        }
        return render("system.html", request, office, db, **values)


def _history(db: Connection, about: ColumnElement[bool]) -> list[AnyRow]:
    return list(
        db.execute(select(actions).where(about).order_by(actions.c.id.desc()).limit(HISTORY))
    )


def _taxa(db: Connection) -> dict[str, str]:
    """The name to show, by taxon."""
    rows = db.execute(select(taxa.c.taxon, taxa.c.common_name))
    return dict(sorted(((row.taxon, display(*row)) for row in rows), key=lambda pair: pair[1]))


def _filters(db: Connection) -> dict[str, object]:
    titles = select(stations.c.id, stations.c.title).order_by(stations.c.id)
    return {
        "taxa": _taxa(db),
        "stations": {name: title or name for name, title in db.execute(titles)},
    }


def _choices(db: Connection, office: Office) -> dict[str, object]:
    """What a reviewer may pick in place of typing: for each sense its taxa, and the people."""
    reported = db.execute(select(taxa).where(taxa.c.taxon.not_in((NOTHING, UNFAMILIAR)))).all()
    reported = sorted(
        reported, key=lambda row: (row.rank != "species", row.status is None, row.taxon)
    )
    quick = {
        sense: {r.taxon: display(r.taxon, r.common_name) for r in reported if r.sense == sense}
        for sense in Sense
    }
    watched = (shipped().lineage(rule.taxon)[-1] for rule in office.names.rules)
    known = {taxon.name: display(taxon.name, taxon.common_name) for taxon in watched} | _taxa(db)
    return {"quick": quick, "known": known, "people": [user.name for user in accounts.everyone(db)]}
