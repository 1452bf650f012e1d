import csv
import io

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.collections import TINTS, write_picture
from tests.support.command import rows
from tests.support.hubs import running_hub
from tests.support.models import RED
from tests.support.wire import Caller, Sender
from trapline.broker import Broker
from trapline_hub import accounts
from trapline_hub.service import Hub
from trapline_hub.settings import HubSettings

PATIENCE_MS = 60_000
MARKUP = '<img src=x onerror="document.title=1">'

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", errors.append)
    yield page
    page.close()
    assert not errors


@pytest.fixture
def hub(tmp_path, mosquitto):
    with Hub(tmp_path, Broker.at(mosquitto.url), settings=HubSettings(tiles="")) as hub:
        assert hub.wait_until_subscribed()
        yield hub


@pytest.fixture
def send(hub, mosquitto):
    with Caller(mosquitto.url) as caller:

        def send(sender, *packets):
            caller.send(*packets)
            caller.receipt(sender)

        yield send


def settle(page):
    """The console takes no answer in the moment after its cards have moved."""
    page.wait_for_timeout(800)


def test_a_replayed_frame_reaches_the_inbox_a_review_and_an_export(
    page, tmp_path, mosquitto, colour_model
):
    frame = write_picture(tmp_path / "card" / "IMG_0001.jpg", TINTS[RED], side=320)
    with running_hub(tmp_path / "hub", mosquitto.url) as hub:
        page.goto(hub.url)
        expect(page.get_by_text("Waiting for the first station")).to_be_visible()
        rows("simulate", frame, "-m", colour_model, "--broker", mosquitto.url)

        card = page.locator(".card")
        expect(card.get_by_role("heading", name="California kingsnake")).to_be_visible()
        expect(card.locator(".chip.marked")).to_have_text("replay")
        expect(card.locator("img")).to_have_js_property("complete", True)
        assert card.locator("img").evaluate("picture => picture.naturalWidth") > 0
        settle(page)
        page.keyboard.press("c")
        card.get_by_placeholder("Person or team").fill("North team")
        card.get_by_role("button", name="Assign").click()
        expect(card).to_contain_text("Assigned to North team")
        card.get_by_role("button", name="Captured").click()
        expect(page.get_by_text("Nothing needs attention")).to_be_visible()

        page.get_by_role("link", name="Export").click()
        page.get_by_label("Origin").select_option("replay")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        [row] = csv.DictReader(download.value.path().read_text().splitlines())
    told = [row[name] for name in ("taxon", "level", "review", "assignee", "outcome")]
    assert told == [RED, "alert", "confirmed", "North team", "captured"]


def test_keys_move_relabel_and_reject(page, hub, send, north):
    send(north, north.endemic(), north.detection(), north.detection("Reptilia", "review"))
    page.goto(hub.url)
    for key in ("j", "r", "1"):
        page.keyboard.press(key)
    expect(page.locator(".card")).to_have_count(1)
    page.keyboard.press("n")
    expect(page.locator(".card")).to_have_count(0)
    visits = page.request.get(f"{hub.url}/api/visits").json()["visits"]
    assert {(visit["label"], visit["taxon"]) for visit in visits if visit["review"]} == {
        ("Reptilia", "Gallotia stehlini"),
        (RED, "nothing"),
    }


def test_a_tap_just_as_a_new_alert_moves_the_list_judges_nothing(page, hub, send, north):
    send(north, north.detection("Reptilia", "review"))
    page.goto(hub.url)
    page.evaluate("performance.now = () => 0")
    send(north, north.detection())
    expect(page.locator(".card")).to_have_count(2)
    page.get_by_role("button", name="No animal").first.click()
    expect(page.locator("#toast")).to_contain_text("nothing was saved")


def test_a_sound_alert_has_its_spectrogram_and_a_player_that_plays(page, hub, send, north):
    soundfile.write(clip := io.BytesIO(), np.zeros(16000), 8000, format="FLAC")
    whale = north.detection("Mysticeti", sense="hydrophone", status="protected")
    send(north, whale, north.evidence(), north.evidence(clip.getvalue(), "flac"))
    page.goto(hub.url)
    expect(page.get_by_alt_text("Spectrogram")).to_be_visible()
    expect(page.locator("audio")).to_have_js_property("duration", 2)


def test_the_map_works_without_tiles_and_keeps_markup_as_text(page, hub, send):
    north = Sender(title=MARKUP)
    send(north, north.detection())
    page.goto(f"{hub.url}/map")
    page.locator("#map .pin.alert.first").click()
    expect(page.locator(".leaflet-popup")).to_contain_text(MARKUP)
    expect(page.locator(".leaflet-popup")).to_contain_text("First record here")
    expect(page.locator("#map img")).to_have_count(0)


def test_a_link_leads_through_the_login_and_no_page_is_wider_than_a_phone(page, hub, send):
    north = Sender("n" * 48, title="W" * 80)
    send(north, north.detection(), north.evidence(), north.effort())
    with hub.database.writing() as db:
        accounts.save(db, "ana", "reviewer", "a long password")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{hub.url}/cases/1")
    page.get_by_label("Name").fill("ana")
    page.get_by_label("Password").fill("a long password")
    page.get_by_role("button", name="Log in").click()
    expect(page).to_have_url(f"{hub.url}/cases/1")
    sections = ("", "cases/1", "visits/1", "map", "stations", f"stations/{north.name}", "activity")
    for path in (*sections, "records", "export", "system"):
        page.goto(f"{hub.url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
