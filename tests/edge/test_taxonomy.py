import pytest

from trapline.errors import ConfigError, InputError
from trapline.taxonomy import Taxonomy, shipped
from trapline.watchlist import WatchList


@pytest.mark.parametrize(
    "name", ["Python_regius", "python regius", " PYTHON  REGIUS", "Ball python"]
)
def test_spellings_of_a_species_have_one_lineage(name):
    names = [taxon.name for taxon in shipped().lineage(name)]
    assert names[-4:] == ["Serpentes", "Pythonidae", "Python", "Python regius"]


def test_a_species_that_the_table_lacks_joins_its_genus():
    *_, genus, species = shipped().lineage("naja_sumatrana")
    assert (genus.name, species.name, species.rank) == ("Naja", "Naja sumatrana", "species")
    assert shipped().lineage("Naja sp.")[-1] == genus


def test_a_user_s_table_extends_the_shipped_one(tmp_path):
    table = tmp_path / "mine.csv"
    table.write_text("name;parent;rank\nEryx;Boidae;genus\n")
    assert "Serpentes" in [t.name for t in Taxonomy.from_files(table).lineage("Eryx jaculus")]
    table.write_text("name,parent\nEryx,Boidea\n")
    with pytest.raises(InputError, match="line 2: no row for the parent Boidea"):
        Taxonomy.from_files(table)


def test_a_watch_list_from_a_windows_editor_equals_the_clean_one(tmp_path):
    clean, windows = tmp_path / "clean.toml", tmp_path / "windows.toml"
    clean.write_text('[[watch]]\ntaxon = "Python regius"\nstatus = "invasive"\n')
    windows.write_text(clean.read_text().replace("inv", "Inv"), "utf-8-sig", newline="\r\n")
    assert WatchList.load(windows) == WatchList.load(clean)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[watch]]\ntaxon = "cat"\nstatus = "feral"', r"watch\.0\.status"),
        ('[[watch]]\ntaxon = "cat"\nstatus = "native"\nlevle = "alert"', "levle"),
        ("[[watch]]\ntaxon = cat", "not valid TOML.*line 2"),
        ('version = 2\n[[watch]]\ntaxon = "cat"\nstatus = "native"', "version"),
        (
            'watch = [{taxon="cat", status="native"}, {taxon="Felis_catus", status="native"}]',
            "twice",
        ),
    ],
)
def test_a_faulty_watch_list_names_the_fault(tmp_path, text, cause):
    (tmp_path / "list.toml").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        WatchList.load(tmp_path / "list.toml")
