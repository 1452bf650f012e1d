"""What the console has of the running hub."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from trapline_hub.names import Names
from trapline_hub.settings import HubSettings
from trapline_hub.store.database import Database


@dataclass(frozen=True)
class Office:
    database: Database
    settings: HubSettings
    names: Names
    local: bool
    """Only this computer can reach the console."""
    services: list[str]
    """The kinds of target that notifications go to."""
    fault: Callable[[], str | None]
    """Why no messages are being stored, if none are."""
    closing: threading.Event = field(default_factory=threading.Event)


async def _office(request: Request) -> Office:
    office: Office = request.app.state.office
    return office


TheOffice = Annotated[Office, Depends(_office)]
