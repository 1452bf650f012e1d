import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trapline.errors import InputError
from trapline.tables import read_table

CELLS = (
    st.text(st.sampled_from("añé 1,;\t\"'=\n\x0c\u2028"), min_size=1).map(str.strip).filter(bool)
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from(["", "My photos\r\n\r\n"]),
)
def test_a_table_reads_the_same_however_a_spreadsheet_saved_it(
    tmp_path_factory, cells, delimiter, encoding, title
):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(title)
        csv.writer(file, delimiter=delimiter).writerows([("Path ", "LABEL"), *cells, ("", "")])
    assert [(row["path"], row["label"]) for row in read_table(path, ("path", "label"))] == cells


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("path,label\nñ.jpg,a\n".encode("cp1252"), "not UTF-8"),
        ("path,label\n".encode("utf-16"), "not UTF-8"),
        (b"file,species\n", "no header line with the columns path, label"),
        (b"path,label\na,b.jpg,c\n", "line 2: more cells"),
        (b'path,label\n"a.jpg,b\nc.jpg,d\n', "line 3"),
        (b"path,label,Label\n", "'label' appears twice"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "table.csv", ("path", "label"))
