"""Delimited text as people and tools save it."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastrwr import FastrwrError, FileAccessError, FileContentError, read_table
from fastrwr.readers import write_table

CLEAN = "time,shoulder,elbow\n0.0,0.125,-1.5\n0.5,0.25,-1.25\n1.0,1234.5,-1.0\n"
VALUES = [[0.0, 0.125, -1.5], [0.5, 0.25, -1.25], [1.0, 1234.5, -1.0]]
SEMICOLONS = CLEAN.replace(",", ";")

FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'time,shoulder,elbow\n0,"0,125","-1,5"\n"0,5","0,25","-1,25"\n1,"1234,5",-1\n',
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "padded": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "Python's csv module on Windows": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("elbow\n", "elbow\r"),
    "capitals": CLEAN.upper(),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,\n  \n",
    "title": "Run 3, second try\n\n" + CLEAN,
    "padded title": "Pouring,,\n,,\n" + CLEAN,
    "details": "Robot,Panda\nRate,500\n" + CLEAN,
    "comments": "# rate: 2\n" + CLEAN.replace("0.5,0.25", "# paused\n0.5,0.25"),
    "commented header": "# " + CLEAN.replace(",", " "),
    "MATLAB comments": "% reach\n% " + CLEAN.replace(",", "   "),
    "units row": CLEAN.replace("elbow\n", "elbow\ns,rad,rad\n"),
    "separator line": "sep=;\n" + SEMICOLONS,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": CLEAN.replace("\n", ",\n").replace("elbow,", "elbow"),
    "quoted": "\n".join(", ".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.split()),
    "typographic minus": CLEAN.replace("-", "−"),
    "remarks on some rows": CLEAN.replace("elbow", "elbow,notes").replace("-1.25", '-1.25,5" off; again'),
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "log [1].csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.mark.parametrize("form", FORMS)
def test_each_ordinary_form_gives_the_clean_numbers(saved, form):
    table = read_table(saved(FORMS[form]))
    assert table.values.tolist() == VALUES
    assert [name.lower() for name in table.names] == ["time", "shoulder", "elbow"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.25", "abc"), r"line 3, column 'shoulder'.*'abc'.*columns="),
        (CLEAN.replace("0.125", "n/a"), r"line 2, column 'shoulder'.*'n/a'"),
        (CLEAN.replace("0.5,0.25", "#N/A,0.25"), r"line 3, column 'time'"),
        ("Title\n\n" + CLEAN.replace("\n0.5,0.25", "\n\n0.5,"), r"line 6, column 'shoulder'.*empty cell"),
        (CLEAN.replace("0.25", "inf"), "line 3.*finite"),
        (CLEAN.replace("1234.5", '"1,234.5"'), "line 4.*thousands"),
        (CLEAN.replace("1234.5", '"1,234"'), "line 4.*thousands"),
        (SEMICOLONS.replace(".", ",").replace("1234,5", "1.234"), "line 4.*thousands"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has 4 cells"),
        (CLEAN.replace(",", "  ") + "1.5  0.7", "line 5 has 2 cells"),
        (CLEAN.replace(",", "  ").replace("\n0.5  0.25", "\n\n0.5  nan"), "line 4, column 'shoulder'"),
        (CLEAN + "1.5,0.7", "line 5 has 2 cells"),
        (CLEAN + CLEAN, "line 5, column 'time'"),
        (CLEAN.replace(".", ","), "line 1 does not name the 6 columns"),
        ("x\n1,5\n2,5\n", "decimal marks"),
        ("a,b\n1,\n2,\n", "line 2, column 'b'"),
        ("a,b\n1,(1.5)\n2,(2.5)\n", "line 2, column 'b'"),
        ("a,b\n1,np.float64(1.5)\n2,np.float64(2.5)\n", "line 2, column 'b'"),
        ("a,b\n1,2\n3,4\nEnd of log\n", "line 4 has 1 cells"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ("who,a\nx,1\ny,2\nTotal,3\n", "line 4 sums up"),
        ('a,b,notes\n1,2,"open\n3,4,x\n5,6,y\n', "line 2 opens a quotation mark"),
        ("", "is empty"),
        ("a,b\n", "no row with a number"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("côté,b\n1,2\n".encode("cp1252"), "UTF-8"),
        ("1" * 2**21, "not a table"),
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_a_fault_is_named_with_its_file_and_place(saved, text, message):
    path = saved(text)
    with pytest.raises(FileContentError, match=message) as caught:
        read_table(path)
    assert str(path) in str(caught.value)


def test_a_shifted_row_is_noticed_though_the_chosen_columns_hold_numbers(saved):
    for row in ("1,2", "1,2,3,4"):
        with pytest.raises(FileContentError, match="line 502 has"):
            read_table(saved("a,b,c\n" + "1,2,3\n" * 500 + row + "\n1,2,3\n"), "a")


def test_columns_are_chosen_by_name_pattern_or_position(saved):
    path = saved("Time,Q[0],Q[1],tau\n0,1,2,bad\n1,3,4,5\n")
    assert read_table(path, ["q[1]", 0]).values.tolist() == [[2, 0], [4, 1]]
    assert read_table(path, "time").names == ("time",)
    assert read_table(path, "q*").names == ("Q[0]", "Q[1]")
    with pytest.raises(FileContentError, match=r"no column matches 'x'.*'Time'"):
        read_table(path, "x")


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("names", [None, ["a", "b", "c"]])
def test_files_from_pandas(tmp_path, index, names):
    values = np.random.default_rng(0).normal(size=(5, 3))
    pd.DataFrame(values, columns=names).to_csv(tmp_path / "a.csv", index=index)
    assert np.array_equal(read_table(tmp_path / "a.csv"), values)


@pytest.mark.parametrize("header", ["", "a b c"])
def test_files_from_numpy(tmp_path, header):
    values = np.random.default_rng(0).normal(size=(5, 3))
    np.savetxt(tmp_path / "a.txt", values, header=header)
    table = read_table(tmp_path / "a.txt")
    assert np.array_equal(table, values)
    assert table.names == (tuple(header.split()) or None)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=width, max_size=width),
            min_size=1,
            max_size=5,
        )
    ),
    st.sampled_from(",;\t "),
)
def test_every_float_comes_back_exactly(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    lines = [list("abcd")[: len(rows[0])], *rows]
    path.write_text("\n".join(separator.join(map(str, line)) for line in lines))
    assert read_table(path).values.tolist() == rows


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.text('012.,;\t \n\r"#-ae[', max_size=40))
def test_any_text_gives_finite_numbers_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        table = read_table(path)
    except FileContentError:
        return
    assert np.isfinite(table.values).all()


def test_labels_stay_text_in_a_spreadsheet_and_come_back_whole(tmp_path):
    names = ("=1+1", "+x", "-y", "@z", "$x$", "'=q", "a,b")
    write_table(tmp_path / "a.csv", names, [[-1.5] * 7])
    header, row = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert not any(cell.startswith(tuple("=+-@")) for cell in header)
    assert row == ["-1.5"] * 7
    assert read_table(tmp_path / "a.csv").names == names


def test_what_is_no_table_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(FileAccessError, match="cannot read"):
            read_table(path)
    (tmp_path / "a.xlsx").write_bytes(b"PK")
    with pytest.raises(FastrwrError, match="Save the table as CSV"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize(("separator", "style"), [(",", "%.17g"), (" ", "%25.17g"), (" , ", '"%.17g"')])
def test_a_long_file_is_read_whole_and_a_late_fault_found(tmp_path, separator, style):
    values = np.random.default_rng(0).normal(size=(20_000, 3))
    np.savetxt(tmp_path / "a.csv", values, style, separator)
    assert np.array_equal(read_table(tmp_path / "a.csv"), values)
    values[19_000, 1] = np.inf
    np.savetxt(tmp_path / "a.csv", values, style, separator)
    with pytest.raises(FileContentError, match="line 19001, column '1'"):
        read_table(tmp_path / "a.csv")
