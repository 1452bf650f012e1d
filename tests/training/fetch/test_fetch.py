import json
from contextlib import closing

import httpx
import pytest
from PIL import Image

from tests.support.command import trapline
from tests.support.inaturalist import FakeINaturalist
from trapline.errors import InputError
from trapline.tables import read_table
from trapline_training.fetch.allowance import Allowance
from trapline_training.fetch.collection import OPEN_LICENCES, PhotoFolder
from trapline_training.fetch.inaturalist import INaturalist, UnusableError
from trapline_training.loading import load_dataset

pytestmark = pytest.mark.usefixtures("own_cache")

LIZARD = "Gallotia stehlini"


class Clock:
    def __init__(self):
        self.now, self.waits = 1e9, []

    def sleep(self, seconds):
        self.now += seconds
        self.waits.append(seconds)

    def allowance(self, ledger):
        return closing(Allowance(ledger, "server", clock=lambda: self.now, sleep=self.sleep))


@pytest.fixture
def server():
    with FakeINaturalist() as running:
        running.lizard = running.add_taxon(LIZARD, synonyms=["Lacerta stehlini"])
        yield running


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def source(server, clock, tmp_path):
    with (
        clock.allowance(tmp_path / "ledger") as allowance,
        httpx.Client(base_url=server.api) as web,
    ):
        yield INaturalist(web, allowance)


@pytest.fixture
def fill(source, tmp_path):
    def run(wanted=100, per_observer=10):
        folder = PhotoFolder(tmp_path / "photos", source, OPEN_LICENCES, per_observer)
        folder.fill(source.taxon(LIZARD), wanted)
        return read_table(folder.manifest, ("path",))

    return run


def downloads(server):
    return [path for path in server.requests if path.startswith("/photos")]


def test_the_command_makes_a_data_set_with_credit_and_names_what_it_could_not(server, tmp_path):
    server.observe(server.lizard, user="walker")
    server.add_taxon("Chalcides sexlineatus")
    names = ["Nullus nemo", "Chalcides sexlineatus", "lacerta_stehlini"]
    result = trapline("fetch", *names, "--limit", 1, "--api", server.api, "--json", cwd=tmp_path)
    assert [json.loads(line)["photos"] for line in result.stdout.splitlines()] == [0, 1]
    assert result.returncode == 1
    assert "knows no Nullus nemo; Chalcides sexlineatus has no" in result.stderr.splitlines()[-1]
    (example,) = load_dataset([tmp_path / "photos"]).examples
    assert example.label == LIZARD
    assert (example.columns["site"], example.columns["licence"]) == ("walker", "CC-BY")
    assert example.columns["attribution"].startswith("(c) walker")
    with Image.open(example.path) as photo:
        assert photo.width == 500


def test_only_research_grade_photos_that_are_themselves_open_are_taken(server, fill):
    server.observe(server.lizard, licences=(None, "cc-by-nc", "cc0", "cc-by"))
    server.observe(server.lizard, licences=("cc-by-nd",))
    server.observe(server.lizard, grade="needs_id")
    assert [(row["path"], row["licence"]) for row in fill()] == [
        ("Gallotia_stehlini/1-12.jpg", "CC0")
    ]


def test_paging_goes_past_a_prolific_observer(server, fill):
    for user in ["keen"] * 450 + ["late"]:
        server.observe(server.lizard, user=user)
    assert [row["site"] for row in fill(per_observer=2)] == ["keen", "keen", "late"]


def test_requests_are_a_second_apart_and_a_429_is_waited_out(server, clock, fill):
    server.observe(server.lizard)
    server.upsets["/v1/observations"] = [(429, {"Retry-After": "90"}, b""), (503, {}, b"")]
    assert len(fill(1)) == 1
    assert [wait for wait in clock.waits if wait] == [1, 90, 8, 1]


def test_an_interrupted_fetch_resumes_without_downloading_twice(server, fill):
    for _ in range(3):
        server.observe(server.lizard)
    server.upsets["/photos/20/medium.jpeg"] = [(429, {}, b"")] * 5
    with pytest.raises(InputError, match=r"answered 429\. Run the same command later"):
        fill()
    server.requests.clear()
    assert len(fill()) == 3
    assert downloads(server) == ["/photos/20/medium.jpeg", "/photos/30/medium.jpeg"]


def test_a_deleted_photo_is_replaced_by_another(server, fill, tmp_path):
    for _ in range(3):
        server.observe(server.lizard)
    unwanted = tmp_path / "photos" / fill(2)[0]["path"]
    unwanted.unlink()
    fill(2)
    assert sorted(path.name for path in unwanted.parent.iterdir()) == ["2-20.jpg", "3-30.jpg"]


def test_a_photo_that_is_gone_or_is_no_picture_is_left_out(server, fill, tmp_path):
    for _ in range(3):
        server.observe(server.lizard)
    server.upsets["/photos/10/medium.jpeg"] = [(404, {}, b"")]
    server.upsets["/photos/20/medium.jpeg"] = [(200, {}, b"<html>")]
    assert [row["path"] for row in fill()] == ["Gallotia_stehlini/3-30.jpg"]
    assert len(list((tmp_path / "photos").rglob("*.jpg"))) == 1


def test_an_observers_text_is_no_formula_in_a_spreadsheet(server, fill):
    server.observe(server.lizard)
    server.observations[0]["photos"][0]["attribution"] = "=1+1"
    assert fill()[0]["attribution"] == "'=1+1"


def test_a_synonym_a_retired_name_and_a_number_lead_to_the_accepted_taxon(server, source):
    server.add_taxon(
        "Gallotia vetus", is_active=False, current_synonymous_taxon_ids=[server.lizard]
    )
    server.add_taxon(f"{LIZARD} minor", rank="subspecies")
    for name in (LIZARD, "Lacerta stehlini", "Gallotia vetus", str(server.lizard)):
        assert source.taxon(name).id == server.lizard


def test_a_near_or_an_ambiguous_name_is_not_guessed(server, source):
    with pytest.raises(UnusableError, match=f"it has {LIZARD}"):
        source.taxon("Gallotia steh")
    server.add_taxon("Morus", rank="genus")
    server.add_taxon("Morus", rank="genus")
    with pytest.raises(UnusableError, match=r"give its number: 2 \(genus Morus\), 3"):
        source.taxon("Morus")


def test_a_login_page_in_place_of_the_api_is_named(server, source):
    server.upsets["/v1/taxa"] = [(200, {}, b"<html>Guest network")]
    with pytest.raises(InputError, match="does not answer as iNaturalist does"):
        source.taxon(LIZARD)


def test_the_limits_hold_across_runs_and_lift_with_time(clock, tmp_path):
    def download(size_bytes):
        with clock.allowance(tmp_path / "ledger") as allowance:
            allowance.wait_turn()
            allowance.charge(size_bytes)

    for _ in range(5):
        download(4.99e9)
        with pytest.raises(InputError, match="5 GB an hour"):
            download(0)
        clock.now += 3601
    with pytest.raises(InputError, match="24 GB a day"):
        download(0)
    clock.now += 86_400
    download(0)
