"""Who is asking, and whether another site put them up to it."""

import threading
import time
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from trapline_hub import accounts
from trapline_hub.accounts import User
from trapline_hub.console.office import TheOffice
from trapline_hub.console.rendering import bare_page
from trapline_hub.terms import Role

COOKIE = "trapline_session"
LOCAL_USER = User("local", Role.REVIEWER)
MAX_FORM_BYTES = 64 * 2**10
MAX_FAILURES = 10
FAILURE_WINDOW_S = 300

_LOCAL_NAMES = ("127.0.0.1", "localhost", "::1")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")

router = APIRouter()


def current_user(request: Request, office: TheOffice) -> User:
    with office.database.reading() as db:
        user = accounts.user_of(db, request.cookies.get(COOKIE, ""), time.time())
        if user is None and office.local and not accounts.everyone(db):
            # Another name may be a web page's own, pointed at this computer to read the console.
            proxied = any(header in request.headers for header in _PROXY_HEADERS)
            if proxied or request.url.hostname not in _LOCAL_NAMES:
                raise HTTPException(403, "this address needs accounts: see trapline account --help")
            user = LOCAL_USER
    if user is None:
        raise HTTPException(401, "log in first")
    request.state.user, request.state.has_session = user, user is not LOCAL_USER
    return user


async def reviewer(user: Annotated[User, Depends(current_user)]) -> User:
    if user.role != Role.REVIEWER:
        raise HTTPException(403, "a viewer can look, but only a reviewer can do this")
    return user


Reviewer = Annotated[User, Depends(reviewer)]


def refusal(request: Request) -> tuple[int, str] | None:
    """Turns a form away before its body is read. Scripts send neither of the browser's headers."""
    if request.method in ("GET", "HEAD"):
        return None
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        is_own = site == "same-origin"
    else:
        is_own = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get(
            "host"
        )
    if not is_own:
        return 403, "this form came from another site"
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_FORM_BYTES:
        return 413, f"a form must state its size, of at most {MAX_FORM_BYTES // 2**10} KB"
    return None


def back_to(path: str) -> RedirectResponse:
    """Only ever to a page of the console."""
    is_own = path.startswith("/") and path[1:2] not in ("/", "\\") and path.isprintable()
    return RedirectResponse(path if is_own else "/", 303)


class Doorman:
    """Checks one password at a time, as each takes 64 MB, and stops whoever keeps guessing."""

    def __init__(self) -> None:
        self.turn = threading.Lock()
        self._failures: list[tuple[float, str]] = []

    def is_barred(self, client: str) -> bool:
        since = time.monotonic() - FAILURE_WINDOW_S
        self._failures = [failure for failure in self._failures if failure[0] > since]
        return sum(who == client for _, who in self._failures) >= MAX_FAILURES

    def note_failure(self, client: str) -> None:
        self._failures.append((time.monotonic(), client))


@router.get("/login")
def login_page(office: TheOffice, back: str = "/") -> Response:
    return bare_page("login.html", office, back=back)


@router.post("/login")
def log_in(
    request: Request,
    office: TheOffice,
    name: Annotated[str, Form()],
    password: Annotated[str, Form()],
    back: Annotated[str, Form()] = "/",
) -> Response:
    doorman: Doorman = request.app.state.doorman
    client = request.client.host if request.client else ""
    with doorman.turn, office.database.reading() as db:
        if doorman.is_barred(client):
            error = "Too many wrong tries. Wait five minutes."
            return bare_page("login.html", office, 429, back=back, name=name, error=error)
        if not accounts.is_password(db, name, password):
            doorman.note_failure(client)
            error = "The name or the password is wrong."
            return bare_page("login.html", office, 401, back=back, name=name, error=error)
    with office.database.writing() as db:
        token = accounts.log_in(db, name, time.time())
    response = back_to(back)
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, token, accounts.SESSION_S, httponly=True, secure=secure)
    return response


@router.post("/logout")
def log_out(request: Request, office: TheOffice) -> Response:
    with office.database.writing() as db:
        accounts.log_out(db, request.cookies.get(COOKIE, ""))
    response = back_to("/login")
    response.delete_cookie(COOKIE)
    return response
