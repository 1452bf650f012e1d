import csv
import json
import shutil
from datetime import timedelta

import frictionless
import jsonschema
import pytest
from dwca.darwincore.utils import qualname
from dwca.read import DwCAReader
from referencing import Registry
from referencing.jsonschema import DRAFT4

from tests.support.wire import GIANT_LIZARD, KINGSNAKE, NOON, Sender, jpeg
from trapline.errors import InputError
from trapline.messages import Position
from trapline_hub.exports.formats import Format, file_name, write
from trapline_hub.exports.selection import Selection
from trapline_hub.settings import HubSettings

FORMULA = '=HYPERLINK("x"), "a"\nb'


def export(store, kind, out=None, **options):
    out = out or store.folder.parent / file_name(Format(kind)).removesuffix(".zip")
    with store.reading() as db:
        write(Format(kind), Selection(db, HubSettings(name="<Red & co>"), **options), out)
    return out


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fill(store):
    """Two stations, one of which moves; every kind of review; a replay and a test."""
    north, buoy = Sender("north..1", title=FORMULA), Sender("buoy", position=(27.7, -15.8))
    store.take(north.heartbeat(), north.effort(), north.detection(), north.evidence())
    store.review("confirmed")
    north.position = {"latitude": 28.01234, "longitude": -15.51234}
    for hours, review in enumerate([("nothing",), ("unsure",), ("relabelled", "Boa")], 2):
        store.take(north.detection(time=NOON + timedelta(hours=hours)), north.evidence())
        store.review(*review, visits=store.rows("visits")[-1:])
    whale = buoy.detection("Mysticeti", sense="hydrophone", status="protected", clock_synced=False)
    store.take(whale, buoy.evidence(), buoy.evidence(b"fLaC", "flac"))
    store.take(Sender("x", "replay", None).detection(), Sender("y", "test").detection())


def test_camtrap_dp_passes_the_standards_own_schemas(any_store, shared_data):
    fill(any_store)
    folder, standard = export(any_store, "camtrap-dp"), shared_data / "camtrap-dp"
    package = json.loads((folder / "datapackage.json").read_text())
    profile = json.loads((standard / "camtrap-dp-profile.json").read_text())
    # The profile's two outside schemas are not fetched: frictionless checks the first itself.
    offline = Registry(retrieve=lambda _: DRAFT4.create_resource({}))
    jsonschema.Draft4Validator(profile, registry=offline).validate(package)
    del package["profile"]
    for resource in package["resources"]:
        resource["schema"] = resource["schema"].rpartition("/")[2]
        shutil.copy(standard / resource["schema"], folder)
    report = frictionless.Package(package, basepath=str(folder)).validate()
    assert report.valid, report.flatten(["type", "note"])
    assert [task.stats["rows"] for task in report.tasks] == [3, 6, 5]
    assert all((folder / row["filePath"]).stat().st_size for row in table(folder / "media.csv"))


def test_moving_a_station_starts_another_deployment(store):
    fill(store)
    rows = table(export(store, "camtrap-dp") / "observations.csv")
    assert [(r["deploymentID"], r["observationType"], r["classificationMethod"]) for r in rows] == [
        ("north..1-1", "animal", "human"),
        ("buoy-1", "animal", "machine"),
        ("north..1-2", "blank", "human"),
        ("north..1-2", "unknown", "human"),
        ("north..1-2", "animal", "human"),
    ]


def test_a_replay_without_a_position_needs_one_for_camtrap_dp(store):
    fill(store)
    with pytest.raises(InputError, match="--position"):
        export(store, "camtrap-dp", origin="replay")
    here = Position(latitude=28, longitude=-15.5)
    folder = export(store, "camtrap-dp", origin="replay", position=here)
    assert [row["longitude"] for row in table(folder / "deployments.csv")] == ["-15.5"]


@pytest.mark.parametrize(
    ("unreviewed", "names"), [(False, [KINGSNAKE, "Boa"]), (True, [KINGSNAKE, "Mysticeti", "Boa"])]
)
def test_the_darwin_core_archive_holds_confirmed_records_by_default(any_store, unreviewed, names):
    fill(any_store)
    with DwCAReader(str(export(any_store, "dwca", unreviewed=unreviewed))) as archive:
        rows = [row.data for row in archive]
        assert archive.metadata.findtext("dataset/creator/organizationName") == "<Red & co>"
    assert [row[qualname("scientificName")] for row in rows] == names
    assert rows[0][qualname("locality")] == '\'=HYPERLINK("x"), "a" b'
    assert rows[0][qualname("decimalLongitude")] == "-15.43219"


def test_only_live_records_are_exported_by_default(any_store):
    fill(any_store)
    assert [(r["origin"], r["level"]) for r in table(export(any_store, "csv"))] == [
        ("live", "alert")
    ] * 5
    [replayed] = json.loads(export(any_store, "geojson", origin="replay").read_text())["features"]
    assert replayed["geometry"] is None


def test_geojson_has_longitude_first(store, north):
    store.take(north.detection())
    [feature] = json.loads(export(store, "geojson").read_text())["features"]
    assert feature["geometry"]["coordinates"] == [-15.43219, 27.91234]


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t=", " ="])
def test_formulas_stay_text_in_csv(store, start):
    north = Sender(title=f"{start}1+1")
    store.take(north.heartbeat(), north.detection(model=f"{start}1+1"))
    [row] = table(export(store, "csv"))
    assert row["station_title"][0] == row["model"][0] == "'"
    assert row["longitude"] == "-15.43219"


@pytest.mark.parametrize("kind", ["csv", "geojson", "camtrap-dp", "dwca"])
@pytest.mark.parametrize("how", ["named", "relabelled", "replayed", "unlisted"])
def test_no_export_gives_away_where_an_endemic_species_lives(store, kind, how):
    north = Sender(title="Secret spring")
    store.take(north.heartbeat(), north.effort(), north.detection(), north.detection())
    store.review("confirmed")
    if how == "relabelled":
        store.review("relabelled", GIANT_LIZARD, store.rows("visits")[:1])
    elif how == "unlisted":
        store.take(north.detection(GIANT_LIZARD, "log"))
    else:
        store.take(Sender(origin="replay" if how == "replayed" else "live").endemic())

    def text(**options):
        out = export(store, kind, **options)
        if kind == "dwca":
            shutil.unpack_archive(out, out := out.with_name("unpacked"), "zip")
        files = [out] if out.is_file() else filter(lambda path: path.is_file(), out.iterdir())
        return "".join(path.read_text() for path in files)

    assert not any(secret in text() for secret in ("27.912", "15.432", "Secret"))
    assert "27.95" in text()
    assert "27.91234" in text(exact=True)


def test_only_no_animal_trains_as_empty(any_store):
    fill(any_store)
    folder = export(any_store, "training")
    rows = table(folder / "manifest.csv")
    assert [(row["label"], row["site"], row["date"]) for row in rows] == [
        (label, "north..1", "2026-06-01") for label in (KINGSNAKE, "nothing", "Boa")
    ]
    assert {(folder / row["path"]).read_bytes() for row in rows} == {jpeg()}
    assert {row["individual"] for row in rows} < {v.visit for v in any_store.rows("visits")}


def test_reviewed_sound_is_exported_as_its_clip(store):
    fill(store)
    store.review("confirmed")
    [row] = table(export(store, "training", sense="hydrophone") / "manifest.csv")
    assert row["path"].endswith(".flac")


def test_a_new_export_drops_an_erased_picture_and_spares_other_files(store, tmp_path):
    fill(store)
    out = tmp_path / "set"
    export(store, "training", out / "reviewed.csv")
    (out / "notes.txt").write_text("mine")
    with store.desk() as desk:
        desk.erase(store.rows("visits")[0].id)
    export(store, "training", out / "reviewed.csv")
    assert len(list(out.rglob("*.jpg"))) == len(table(out / "reviewed.csv")) == 2
    assert (out / "notes.txt").exists()


def test_a_users_own_manifest_is_never_overwritten(store, tmp_path):
    fill(store)
    (tmp_path / "manifest.csv").write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        export(store, "training", tmp_path)
    assert (tmp_path / "manifest.csv").read_text() == "mine"


def test_an_empty_export_says_where_the_records_are(store, caplog):
    store.take(Sender(origin="replay").detection())
    assert table(export(store, "csv")) == []
    assert "--origin replay" in caplog.text
