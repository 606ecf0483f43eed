import csv
import io

import hypothesis
import pytest
from hypothesis import strategies as st

from keras_craug import InputError, safe_csv
from keras_craug.data import sources

CLEAN = [("pics/a.png", "007"), ("pics/b é.png", "NA")]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    root = tmp_path_factory.mktemp("manifest")
    (root / "pics").mkdir()
    for name, _ in CLEAN:
        (root / name).touch()

    def read(content):
        (root / "labels.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return sources.read(root / "labels.csv").examples

    return read


@pytest.mark.parametrize(
    "text",
    [
        "path,label\npics/a.png,007\npics/b é.png,NA",
        "\ufeffPath;LABEL\r\npics\\a.png;007\r\n;\r\n.\\pics\\b é.png;NA\r\n\r\n",
        "Our labels, May\n\nnotes\tclass\tFile Name\nx\t007\tpics/a.png\n\tNA\tpics/b é.png\n",
        'sep=,\rpath, label,,\r"pics/a.png", "007",,\r pics/b é.png , NA ,,\r',
        "path,label\nPICS/A.PNG,007\npath,label\npics/b e\u0301.png,NA\n",
        "path;label\npics/a.png;007\npics/b é.png;NA".encode("cp1252"),
        "path\tlabel\npics/a.png\t007\npics/b é.png\tNA".encode("utf-16"),
    ],
)
def test_ordinary_variants_give_the_clean_result(text, read):
    examples = read(text)
    assert [(x.name, x.label) for x in examples] == CLEAN
    assert all(x.content.exists() for x in examples)


def test_groups_and_splits(read):
    examples = read("path,label,group,split\npics/a.png,x,\u00a001,Validation\npics/c.png,y,,\n")
    assert [(x.group, x.split) for x in examples] == [("01", "val"), (None, None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.png,cat\n", "no row names the columns"),
        ("path,label\na.png,cat\nb.png,\n", "line 3: the label is empty"),
        ("path,label,split\na.png,cat,holdout\n", "line 2: the split 'holdout'"),
        ("path,label\na.png,cat, tabby\n", "line 2 has more cells"),
        ('path,label\na.png,"cat\nb.png,dog\n', "Close its quote"),
        ("path,label,Label\na.png,x,y\n", "two columns are named label"),
        ("path,label\na.png,Cat\nb.png,cat\n", "differ only in letter case"),
        ("path,label\na.png,1\nb.png,1.0\n", "how a number is written"),
        ("path,age,weight\na.png,3,4\n", "--column label=NAME with one of: age, weight"),
    ],
)
def test_an_ambiguous_file_gets_its_cause_named(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content)


@hypothesis.given(
    labels=st.lists(
        st.text("ab07 ,;\"'=-@|é", min_size=1).map(lambda x: " ".join(x.split())).filter(bool),
        min_size=1,
    ),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_label_survives_any_dialect(labels, delimiter, ending, quoting, read):
    labels = [f"{label}{n}x" for n, label in enumerate(labels)]
    labels = labels[:1] + [label.replace(";", "") for label in labels[1:]]
    labels = [" ".join(label.split()) for label in labels]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([("path", "label"), *(("pics/a.png", safe_csv.escape(x)) for x in labels)])
    assert [example.label for example in read(text.getvalue())] == labels
