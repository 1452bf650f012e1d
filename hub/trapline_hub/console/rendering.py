"""Fills the templates. Jinja escapes every value, so whatever people typed stays text."""

import time
from pathlib import Path

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from sqlalchemy import Connection

from trapline_hub import names, wording
from trapline_hub.console import pulse
from trapline_hub.console.office import Office
from trapline_hub.terms import LEVELS, Role

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"LEVELS": LEVELS, "LATE_S": wording.LATE_S, "display": names.display}
_TEMPLATES.filters |= {"moment": wording.moment, "span": wording.span, "number": "{:,.0f}".format}


def compile_templates() -> None:
    """Spares the first visitor of each page the wait."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)


def bare_page(template: str, office: Office, status: int = 200, **values: object) -> HTMLResponse:
    """A page that shows nothing of the network but its name."""
    page = _TEMPLATES.get_template(template).render(network=office.settings.name, **values)
    return HTMLResponse(page, status)


def page(
    template: str, request: Request, office: Office, db: Connection, **values: object
) -> HTMLResponse:
    url, user, now = request.url, request.state.user, time.time()

    def link(**query: object) -> str:
        return f"{url.path}?{url.include_query_params(**query).query}"

    return bare_page(
        template,
        office,
        200,
        user=user,
        may_act=user.role == Role.REVIEWER,
        has_session=request.state.has_session,
        here=f"{url.path}?{url.query}".rstrip("?"),
        link=link,
        now=now,
        pulse=pulse.take(db, office, now),
        **values,
    )
