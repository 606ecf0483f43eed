import csv
import io

import hypothesis
import pytest
from hypothesis import strategies as st

from keras_craug import safe_csv, storage


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    def fail_halfway():
        with storage.atomically(tmp_path / "file") as partial:
            partial.write_text("ne")
            raise KeyboardInterrupt

    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_formulas_are_text_and_plain_names_are_untouched():
    stream = io.StringIO()
    safe_csv.write(
        stream, ["name"], [[x] for x in ("=1+1", "@x", "-a", " +b", "a;=1", "-1", "007", -0.5)]
    )
    assert stream.getvalue().splitlines()[1:] == [
        "'=1+1",
        "'@x",
        "'-a",
        "' +b",
        '"a;=1"',
        "-1",
        "007",
        "-0.5",
    ]


@hypothesis.given(st.text("'=+-@ 1a\t\r\n,\";"))
def test_any_text_comes_back(text):
    stream = io.StringIO(newline="")
    safe_csv.write(stream, ["name", "other"], [[text, ""]])
    stream.seek(0)
    assert [safe_csv.unescape(row["name"]) for row in csv.DictReader(stream)] == [text]
