import pytest

from ml.tables import TableError, read_table

CLEAN = [{"path": "a, b.png", "label": "benign"}, {"path": "é.png", "label": ""}]


@pytest.mark.parametrize(
    "text",
    [
        'path,label\n"a, b.png",benign\né.png,\n',
        "\ufeffPath;LABEL\r\na, b.png;benign\r\né.png\r\n",
        "path\tlabel\ra, b.png\tbenign\ré.png\t\r",
        'Cases, spring\n\npath , label,\n,,\n "a, b.png", benign ,\n\né.png,,\n',
        "sep=;\npath;label\na, b.png;benign\npath;label\né.png;\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert [row.cells for row in read_table(text.encode(), ["path", "label"])] == CLEAN


def test_rows_keep_their_line_numbers_and_take_aliases():
    rows = read_table(b"Title\n\nFile Name\n\nx\n", ["path"], {"file_name": "path"})
    assert rows == [(5, {"path": "x"})]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"path,kind\na,b\n", "no column named label"),
        (b"", "no column named path or label"),
        (b"path,label,Label\na,b,c\n", "two columns for label"),
        (b"path,label\na,1,2,3\n", "Line 2 has more cells"),
        (b'path,label\n"a,b\nc,d\n', "not valid CSV"),
        ("path,label\né,b\n".encode("cp1252"), "not UTF-8"),
        (b"PK\x03\x04 and no more", "not a readable Excel"),
    ],
)
def test_a_bad_table_names_the_cause(data, message):
    with pytest.raises(TableError, match=message):
        read_table(data, ["path", "label"])
