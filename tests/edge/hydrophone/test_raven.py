import pytest

from tests.support.sounds import LOW, call, sea, write_sound
from trapline.errors import InputError
from trapline.hydrophone.classify import hear_file
from trapline.hydrophone.raven import Selection, is_table, read_selections, write_selections

CLEAN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tSpecies\n"
    "1\tWaveform 1\t1\t0.500\t2.25\t50.0\tOrcinus orca\n"
    "1\tSpectrogram 1\t1\t0.500\t2.25\t50.0\tOrcinus orca\n"
    "2\tSpectrogram 1\t1\t3.125\t4\t50.0\tvessel\n"
    "3\tSpectrogram 1\t1\t5\t6\t50.0\t\n"
)
SAVED_AS = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "commas": CLEAN.replace("\t", ","),
    "decimal commas": CLEAN.replace(".", ","),
    "semicolons": CLEAN.replace("\t", ";").replace(".", ","),
    "quoted": CLEAN.replace("Orcinus orca", '"Orcinus orca"'),
    "titled and padded": "Survey 2024\n\n" + CLEAN.replace("\n", "\t\t\n") + "\t\t\t\n",
    "other heading": CLEAN.replace("Species", "ANNOTATION "),
}


@pytest.fixture
def song(tmp_path):
    write_sound(tmp_path / "song1.wav", sea(0.1))
    return write_sound(tmp_path / "song10.WAV", sea(0.1))


def table_beside(song, text, encoding="utf-8"):
    table = song.with_name("song10.Table.1.selections.txt")
    table.write_bytes(text.encode(encoding))
    assert is_table(table)
    return table


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(song, form):
    assert read_selections(table_beside(song, SAVED_AS[form])) == [
        Selection(song, 0.5, 2.25, "Orcinus orca"),
        Selection(song, 3.125, 4, "vessel"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("3.125\t4", "1,250\t1,260", "line 4.*decimals or thousands"),
        ("3.125", "soon", "line 4.*'soon' is not a number"),
        ("3.125", "nan", "line 4.*not a number"),
        ("3.125", "9", "line 4.*does not end after"),
        ("Species", "Notes", "no labels"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(song, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read_selections(table_beside(song, CLEAN.replace(old, new)))


def test_a_table_in_utf16_says_how_to_save_it(song):
    with pytest.raises(InputError, match="UTF-8"):
        read_selections(table_beside(song, CLEAN, "utf-16"))


def test_a_table_without_labels_takes_the_given_one(song):
    table = table_beside(song, CLEAN.replace("Species", "Notes"))
    assert [s.label for s in read_selections(table, default_label="orca")] == ["orca"] * 3


def test_a_table_without_its_recording_says_so(song):
    table = table_beside(song, CLEAN)
    song.unlink()
    with pytest.raises(InputError, match="needs a recording"):
        read_selections(table)


def test_a_table_of_several_files_from_another_computer_finds_each(song):
    text = (
        "Begin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tSpecies\n"
        "1\t2\tD:\\survey\\song1.wav\t1\torca\n"
        "603\t605\tD:\\survey\\song10.wav\t3\torca\n"
    )
    assert read_selections(table_beside(song, text)) == [
        Selection(song.with_name("song1.wav"), 1, 2, "orca"),
        Selection(song, 3, 5, "orca"),
    ]
    with pytest.raises(InputError, match="needs the column File Offset"):
        read_selections(table_beside(song, text.replace("File Offset", "Other")))


def test_a_real_survey_table_lists_each_window_once(shared_data):
    table = next((shared_data / "continuous" / "samana").glob("*20090306*.txt"))
    selections = read_selections(table, default_label="humpback")
    assert len(selections) == 155
    assert {s.path.name for s in selections} == {"Samana_PU194_20090306_151000.flac"}


def test_written_detections_cover_the_calls_and_read_back(tmp_path, model, judge):
    path = write_sound(tmp_path / "a.wav", call(40, at_s=[7, 10, 26]))
    write_selections(table := tmp_path / "found.txt", hear_file(path, model, judge).selections)
    assert read_selections(table) == [
        Selection(path, 6.144, 12.288, LOW),
        Selection(path, 24.576, 27.648, LOW),
    ]
