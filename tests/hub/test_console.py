import re
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from tests.support.wire import KINGSNAKE, NOON, Sender, jpeg
from trapline_hub import accounts
from trapline_hub.console import api, forms, pages
from trapline_hub.console.app import build
from trapline_hub.console.office import Office
from trapline_hub.names import Names
from trapline_hub.settings import HubSettings

PAGES = ["/", "/?closed=1", "/map", "/stations", "/activity", "/records", "/export", "/system"]
PAGES += ["/api/cases", "/api/visits", "/api/stations", "/api/map", "/activity?days=365"]
DETAILS = ["/cases/1", "/visits/1", "/stations/north", "/records?taxon=&station=north&level=alert"]
PASSWORD = "a long password"
MARKUP = '<img src=x onerror="alert(1)">'


def console(store, *, local=True, fault=None, services=()):
    settings = HubSettings(tiles="")
    office = Office(store, settings, Names(settings.watch_lists), local, services, lambda: fault)
    return TestClient(build(office), "http://127.0.0.1:8080", follow_redirects=False)


def logged_in(store, role):
    with store.writing() as db:
        accounts.save(db, "Ana", role, PASSWORD)
    client = console(store, local=False)
    assert client.post("/login", data={"name": "Ana ", "password": PASSWORD}).status_code == 303
    return client


def routes(*routers):
    for route in (route for router in routers for route in router.routes):
        path = route.path.format(number=1, name="north", extension="jpg")
        yield from ((method, path) for method in route.methods)


def test_every_page_answers_empty_and_full(any_store, north):
    client = console(any_store)
    for path in PAGES:
        assert client.get(path).status_code == 200, path
    any_store.take(north.detection(), north.evidence(), north.effort(), north.heartbeat())
    any_store.take(Sender("folder", "replay", None).detection(), ("trapline/x/alerts", b"\xff"))
    for choice in ("confirmed", "nothing"):
        for path in (*PAGES, *DETAILS, "/stations/folder", "/cases/2"):
            assert client.get(path).status_code == 200, path
        any_store.review(choice)


def test_the_inbox_has_the_worst_first(any_store, north):
    later = NOON + timedelta(hours=1)
    any_store.take(north.detection("Pythonidae", time=later))
    any_store.review("confirmed")
    any_store.take(
        Sender("north", "replay").detection("Boidae", time=later),
        north.detection("Reptilia", "review", time=later),
        north.detection("Cetacea", status="protected", time=later),
        north.detection(),
    )
    cases = console(any_store).get("/api/cases").json()["cases"]
    order = [KINGSNAKE, "Cetacea", "Pythonidae", "Reptilia", "Boidae"]
    assert [case["taxon"] for case in cases] == order


def test_the_better_picture_replaces_the_first(store, north):
    alert, poor, better = north.detection(), north.evidence(), north.evidence(jpeg("blue"))
    store.take(better, alert, poor)
    client = console(store)
    [visit] = client.get("/api/visits").json()["visits"]
    assert client.get(visit["picture"]).content == jpeg("blue")


@pytest.mark.parametrize(("asked", "part"), [("0-1", b"fL"), ("2-", b"aC"), ("3-99", b"C")])
def test_sound_is_served_in_ranges_as_phones_ask(store, north, asked, part):
    store.take(north.detection(), north.evidence(b"fLaC", "flac"))
    response = console(store).get("/evidence/1.flac", headers={"range": f"bytes={asked}"})
    assert (response.status_code, response.content) == (206, part)


def test_an_alert_that_was_a_cat_is_no_alert_on_the_map(any_store, north):
    any_store.take(north.detection())
    any_store.review("relabelled", "cat")
    [place] = console(any_store).get("/api/map").json()["sightings"]
    assert [(taxon["name"], taxon["level"]) for taxon in place["taxa"]] == [("Cat", "log")]


def test_a_late_alert_shows_its_age_and_a_replay_its_origin(store, north):
    store.take(north.detection(time=NOON - timedelta(days=3)), Sender("x", "replay").detection())
    page = console(store).get("/").text
    assert "arrived 3 days late" in page
    assert '<span class="chip marked">replay</span>' in page


def test_the_first_record_at_a_station_is_the_earliest_that_was_not_rejected(any_store, north):
    any_store.take(*(north.detection(time=NOON - timedelta(days=days)) for days in (1, 3, 2)))
    first, second, _ = sorted(any_store.rows("visits"), key=lambda visit: visit.time)

    def marked():
        [place] = console(any_store).get("/api/map").json()["sightings"]
        return place["taxa"][0]["first"]

    assert marked() == first.id
    any_store.review("nothing", visits=[first])
    assert marked() == second.id


def test_faults_of_the_hub_itself_show_on_every_page(store):
    assert "Nobody is notified" in console(store).get("/map").text
    page = console(store, fault="cannot reach the broker", services=["Email"]).get("/map").text
    assert "cannot reach the broker" in page
    assert "Nobody is notified" not in page


def test_markup_in_names_and_notes_stays_text(store):
    north = Sender(title=MARKUP)
    store.take(north.heartbeat(faults=[MARKUP]), north.detection(MARKUP, model=MARKUP))
    store.take(("trapline/north/alerts", MARKUP.encode()))
    client = console(store)
    assert client.post("/cases/1/acknowledge", data={"note": MARKUP}).status_code == 303
    assert client.post("/cases/1/assign", data={"assignee": MARKUP}).status_code == 303
    for path in ("/", "/stations", "/activity", "/records", "/system", "/map", *DETAILS):
        page = client.get(path).text
        assert "&lt;img src=x" in page, path
        assert "<img src=x" not in page, path


def test_pages_load_nothing_from_elsewhere(store):
    client = console(store)
    page = client.get("/map")
    assert "default-src 'self'; img-src 'self' data:;" in page.headers["content-security-policy"]
    files = re.findall(r'<(?:script|link|img)[^>]* (?:src|href)="([^"]+)"', page.text)
    assert "/static/leaflet/leaflet.js" in files
    assert all(path.startswith("/static/") and client.get(path).is_success for path in files)


@pytest.mark.parametrize("local", [True, False])
def test_with_accounts_everything_is_behind_the_login(store, north, local):
    store.take(north.detection(), north.evidence())
    logged_in(store, "reviewer")
    stranger = console(store, local=local)
    for method, path in routes(pages.router, api.router, forms.router):
        assert stranger.request(method, path).status_code == 401, path
    asked = stranger.get("/cases/1", headers={"accept": "text/html"})
    assert asked.headers["location"] == "/login?back=%2Fcases%2F1"


def test_a_viewer_looks_but_cannot_act_or_export(store, north):
    store.take(north.detection(), north.evidence())
    viewer = logged_in(store, "viewer")
    assert viewer.get("/evidence/1.jpg").is_success
    assert "/review" not in viewer.get("/").text
    for method, path in (*routes(forms.router), ("GET", "/export/download?format=csv")):
        assert viewer.request(method, path).status_code == 403, path


def test_a_review_carries_the_name_of_the_account(store, north):
    store.take(north.detection())
    logged_in(store, "reviewer").post("/review", data={"visit": "1:1", "choice": "unsure"})
    assert store.rows("visits")[0].reviewed_by == "ana"


def test_logging_out_or_losing_the_account_ends_the_session(store):
    client = logged_in(store, "reviewer")
    cookies = dict(client.cookies)
    client.post("/logout")
    client.cookies = cookies
    assert client.get("/").status_code == 401
    client = logged_in(store, "reviewer")
    with store.writing() as db:
        accounts.remove(db, "ana")
    assert client.get("/").status_code == 401


def test_repeated_wrong_passwords_are_stopped(store):
    client = logged_in(store, "viewer")
    tries = [client.post("/login", data={"name": "ana", "password": "no"}) for _ in range(11)]
    assert [each.status_code for each in tries] == [401] * 10 + [429]


@pytest.mark.parametrize(
    "headers",
    [{"sec-fetch-site": "same-site"}, {"origin": "http://127.0.0.1:9"}, {"origin": "null"}],
)
def test_a_form_from_another_site_changes_nothing(store, north, headers):
    store.take(north.detection())
    form = {"visit": "1:1", "choice": "nothing"}
    assert console(store).post("/review", data=form, headers=headers).status_code == 403
    assert store.rows("visits")[0].review is None


@pytest.mark.parametrize("headers", [{"host": "hub.invalid"}, {"x-forwarded-for": "127.0.0.2"}])
def test_without_accounts_the_console_answers_only_to_its_own_address(store, headers):
    assert console(store).get("/api/visits", headers=headers).status_code == 403


@pytest.mark.parametrize("back", ["//hub.invalid", "/\\hub.invalid", "http://hub.invalid", "/\t/x"])
def test_a_form_never_leads_to_another_site(store, north, back):
    store.take(north.detection())
    assert console(store).post("/cases/1/reopen", data={"back": back}).headers["location"] == "/"


@pytest.mark.parametrize(
    ("path", "form", "status"),
    [
        ("/cases/7", None, 404),
        (f"/visits/{10**30}", None, 400),
        ("/stations/south", None, 404),
        ("/evidence/1.png", None, 404),
        ("/records?page=0", None, 400),
        ("/export/download?format=training", None, 400),
        ("/review", {"visit": "1:1"}, 400),
        ("/review", {"visit": "7:1", "choice": "unsure"}, 404),
        ("/review", {"visit": "1:9", "choice": "unsure"}, 409),
        ("/cases/1/acknowledge", {"note": "x" * 70_000}, 413),
    ],
)
def test_a_bad_request_gets_its_cause(store, north, path, form, status):
    store.take(north.detection(), north.evidence())
    response = console(store).request("POST" if form else "GET", path, data=form)
    assert response.status_code == status
    assert response.json()["error"]
