"""Puts the console together. Only the login page, the styles and the scripts are open to all."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from xstatic.pkg import leaflet

from trapline.errors import InputError, StoreError
from trapline_hub.console import access, api, forms, pages
from trapline_hub.console.office import Office
from trapline_hub.console.rendering import bare_page, compile_templates
from trapline_hub.review import MissingError, OutdatedError

_STATUS_OF_ERROR: dict[type[Exception], int] = {
    MissingError: 404,
    OutdatedError: 409,
    InputError: 400,
    StoreError: 503,
}


def build(office: Office) -> FastAPI:
    compile_templates()
    app = FastAPI(openapi_url=None)
    app.state.office, app.state.doorman = office, access.Doorman()
    app.mount("/static/leaflet", StaticFiles(directory=leaflet.BASE_DIR, follow_symlink=True))
    app.mount(
        "/static", StaticFiles(directory=Path(__file__).parent / "static", follow_symlink=True)
    )
    app.include_router(access.router)
    for router in (pages.router, api.router, forms.router):
        app.include_router(router, dependencies=[Depends(access.current_user)])
    for kind in (HTTPException, RequestValidationError, *_STATUS_OF_ERROR):
        app.add_exception_handler(kind, _explain)
    headers = _headers(office.settings.tiles)

    @app.middleware("http")
    async def guard(request: Request, serve: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = access.refusal(request)
        response = _explain(request, HTTPException(*refusal)) if refusal else await serve(request)
        response.headers.update(headers)
        is_static = request.url.path.startswith("/static/")
        response.headers.setdefault("cache-control", "no-cache" if is_static else "no-store")
        return response

    return app


def _headers(tiles: str) -> dict[str, str]:
    parts = urlsplit(tiles)
    tile_server = f" {parts.scheme}://{parts.netloc}" if tiles else ""
    return {
        "content-security-policy": (
            f"default-src 'self'; img-src 'self' data:{tile_server}; "
            "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
        ),
        "x-content-type-options": "nosniff",
        "referrer-policy": "strict-origin-when-cross-origin",
    }


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, text = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, text = 400, "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors())
    else:
        status, text = _STATUS_OF_ERROR[type(error)], str(error)
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"error": text}, status)
    if status == 401:
        asked = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return access.back_to(
            f"/login?{urlencode({'back': asked if request.method == 'GET' else '/'})}"
        )
    return bare_page("error.html", request.app.state.office, status, text=text)
