"""Tables as people have them give the numbers of the clean one, or a message with the cause."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import moframe as mf
from moframe_tables import Table, sources

CLEAN = """größe,town,ok,y
1.5,Köln,true,3
-2,Rome,false,5.25
1234.5,Köln,true,4
3,São Paulo,false,9
"""
TERMS = ["größe", "town=Köln", "town=Rome", "town=São Paulo", "ok"]
NUMBERS = [
    [1.5, 1, 0, 0, 1, 3],
    [-2, 0, 1, 0, 0, 5.25],
    [1234.5, 1, 0, 0, 1, 4],
    [3, 0, 0, 1, 0, 9],
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def contents(table):
    block = table.whole()
    return table.terms, np.column_stack([block.A, block.b]).tolist()


def labelled(header, labels):
    return "".join(map(str.__add__, [header, *labels], CLEAN.splitlines(keepends=True)))


@pytest.fixture
def read(tmp_path):
    def read(text, target="y", **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Table(path, target, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n,,,\n\n")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        CLEAN.replace("São Paulo", '"São Paulo"').replace(",", "  "),
        GERMAN,
        GERMAN.replace("1234", "1.234").encode("cp1252"),
        GERMAN.replace("1234", "1\u00a0234").replace("-", "−").replace(";", "\t").encode("utf-16"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        "Survey of y, by town; first wave\n\ny\nMade on,2024-01-02\n" + CLEAN,
        "sep=;\n" + GERMAN,
        CLEAN.replace(",y", ", Y ").replace("true", "TRUE").replace("false", "False"),
        CLEAN.replace("ö", "o\u0308"),
        labelled(",", ["0,", "1,", "2,", "3,"]),
        labelled('"",', ['"a",', '"b",', '"c",', '"d",']),
        labelled("Unnamed: 0,", ["9,", "4,", "2,", "3,"]),
        labelled("index,", ["0,", "1,", "5,", "6,"]),
        labelled("car,", ["Fiat 128,", "Volvo,", "Saab,", "Kia,"]),
        labelled("day,", ["2024-01-02,", "2024-01-02,", "2024-01-03,", "2024-01-03,"]),
        labelled("", ['"1",', '"2",', '"3",', '"4",']),
        labelled("X,", ["1,", "2,", "3,", "4,"]),
        labelled("index,", ["7,", "1,", "5,", "6,"]),
    ],
)
def test_text_files(read, text):
    assert contents(read(text)) == (TERMS, NUMBERS)


@pytest.mark.parametrize("form", ["frame", "categorical", "objects", "parquet", "excel"])
def test_other_forms(tmp_path, form):
    (tmp_path / "clean.csv").write_text(CLEAN, "utf-8")
    data = frame = pd.read_csv(tmp_path / "clean.csv").set_axis([7, 5, 3, 1]).rename_axis("case")
    if form in ("categorical", "objects"):
        data = frame.astype({"town": "category"} if form == "categorical" else object)
    elif form == "parquet":
        frame.to_parquet(data := tmp_path / "data.parquet")
    elif form == "excel":
        with pd.ExcelWriter(data := tmp_path / "data.xlsx") as book:
            pd.DataFrame({"About": ["A survey"]}).to_excel(book, sheet_name="notes")
            frame.rename_axis(None).to_excel(book, sheet_name="data", startrow=2, startcol=1)
            book.sheets["data"]["A1"] = "A title"
    assert contents(Table(data, "Y")) == (TERMS, NUMBERS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-2", "two"), "line 3 of .*column 'größe' holds 'two'"),
        ('a,y\n1.233,1.5\n"1,234",2\n1.235,2\n', "holds '1,234'"),
        ("a;y\n1,234;1\n2,500;2\n", "decimals or thousands"),
        ("a;y\n1.234;1\n2.500;2\n", "decimals or thousands"),
        ("a,y\n1,2,5\n2,3,5\n", "Line 2 of .* has 3 cells"),
        ("a,y\n1,2\n3\n", "Line 3 of .* has 1 cell,"),
        ('a,y,note\n1,2,"open\n3,4,b\n5,6,b\n', "Line 2 .* quotation mark is not closed"),
        ("a,,y\n1,2,3\n", "Column 2 .* no name"),
        ("who,a,y\nAl,1,2\nBo,2,3\nTotal,3,5\n", "Line 4 of .* holds totals"),
        ("a,y\n1,2\n2,3\n4,1\n1,1\n8,7\n", "Line 6 of .* holds totals"),
        ("id,who,a,y\n1,Al,1,2\n2,Bo,2,3\n,Average,1.5,2.5\nSource: us,,,\n", "Line 4 .* totals"),
        ("x\ty\n1\t10\t7\n1\t20\t7\n3\t30\t8\n", "Line 2 of .* has 3 cells"),
        ('"x","y"\n1,5,10\n2,5,20\n3,7,30\n', "Line 2 of .* has 3 cells"),
        ('x,sizes,y\n1.234,"1,2",10\n2.125,"2,3",20\n', "decimals or thousands"),
        ("x\ty\n1.200\t10\n950\t20\n", "decimals or thousands"),
        ("x,y,\n1,2,\n2,3,\n3,5,\n,,\ny,mean,sd\n1,1,1\n2,2,2\n", "line 6 .* holds 'mean'|no name"),
        ("a,y\n" + "".join(f"{i}.5,1\nND,2\nND,3\n" for i in range(20)), "holds 'ND'"),
        ("n,x,y\na,1,2\nb,,3\nc,3,5\nd,4,4\ne,5,7\n,13,21\n", "Line 7 of .* holds totals"),
        ("a,y\n1,low\n2,high\n3,mid\n", "3 classes, 'high', 'low' and 'mid'"),
        (CLEAN.replace("Rome", "NA").replace("1.5", "?"), r"2 of 4 rows .*\(line 2\).*\(line 3\)"),
        (b"PK\x03\x04\x00\x81\x8d\xff\xd8", "not text"),
    ],
)
def test_what_is_in_doubt_is_named(read, text, message):
    with pytest.raises(mf.InputError, match=message):
        read(text)


def test_options_settle_the_doubts(read):
    text = "a;y\n1,234;1\n2,500;2\n"
    assert contents(read(text, decimal=","))[1] == [[1.234, 1], [2.5, 2]]
    assert contents(read(text, decimal="."))[1] == [[1234, 1], [2500, 2]]
    assert read("вес,y\n1,2\n".encode("cp1251"), encoding="cp1251").terms == ["вес"]
    codes = read("zone,doors,y\nNA,2,1\nEU,4,2\nEU,5,3\n", categories="zone,doors")
    assert codes.terms == ["zone=NA", "doors=2", "doors=4", "doors=5"]
    assert read("c,y\n1st,1\n2nd,2\n3rd,3\n1st,4\n").terms == ["c=1st", "c=2nd", "c=3rd"]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("rating,y\ngood,1\npoor,2\ngood,1\npoor,3\naverage,9\n", 3),
        ("a,y\n0,0\n0,0\n0,0\n1,3\n0,0\n1,3\n", 1),
        ("index,NO,y\n112,12,1\n95,25,2\n131,31,4\n", 2),
        ("X,y\n1,2\n2,3\n3,1\n", 1),
        ("age,y\n<38,1\n>38,2\n<38,4\n", 1),
        ("a,y\n1,1.250\n2,3\n", 1),
    ],
)
def test_valid_tables_that_look_suspect(read, text, terms):
    table = read(text)
    assert (len(table.terms), table.n_rows) == (terms, text.count("\n") - 1)


def test_features_exclude_weights_and_dropping(read):
    text = 'a,"b,c",d,w,y\n1,2,3,2,4\n5,,7,1,8\n9,10,11,0,12\n13,14,15,0.5,16\n'
    assert contents(read(text, features="D,a"))[0] == ["a", "d"]
    table = read(text, exclude=["b,c"], weights="w")
    assert contents(table) == (["a", "d"], [[1, 3, 4], [5, 7, 8], [13, 15, 16]])
    assert table.whole().weights.tolist() == [2, 1, 0.5]
    with pytest.warns(mf.MoframeWarning, match=r"1 of 4 rows .* 'b,c' lacks 1 \(line 3\)"):
        assert read(text, missing="drop").whole().b.tolist() == [4, 12, 16]
    with pytest.raises(mf.InputError, match=r"line 5 .* '-0\.5', which is not 0 or more"):
        read(text.replace("0.5", "-0.5"), weights="w")


def test_typed_cells_keep_their_meaning(read, tmp_path):
    hours = pd.date_range("2020-01-01", periods=4, freq="h")
    frame = pd.DataFrame({"t": hours, "code": [12345678901, 5] * 2, "y": [1, 2, 3, 5]})
    frame.to_excel(tmp_path / "data.xlsx")
    table = Table(tmp_path / "data.xlsx", "y", time="t", categories="code")
    assert np.diff(*table.keys.values()).tolist() == [3600] * 3
    assert list(table.predictors[0].levels) == ["12345678901", "5"]

    frame = frame.assign(
        t=hours.to_period("M"), code=pd.cut(frame.y, [0, 2, 9]), wait=hours - hours[0]
    )
    terms, rows = contents(Table(frame, "y"))
    assert (terms, rows[3]) == (["code=(2, 9]", "wait"], [1, 10800, 5])
    for stray in (True, hours[0], "2,5"):
        with pytest.raises(mf.InputError, match="row 1 of the table, column 'a'"):
            Table(pd.DataFrame({"a": [1.125, stray, 2.375, 3.125], "y": 1}), "y")
    assert read("x€,y\n" + "1,2\n" * 40).terms == ["x€"]


def test_later_pieces_bring_new_levels_and_are_checked(read, monkeypatch):
    monkeypatch.setattr(sources, "PIECE", 1)
    text = "a,c,y\n" + "".join(f"{i},{'uv'[i % 2]},{i}\n" for i in range(1200))
    terms, rows = contents(read(text + "7,w,8\n", features="a,c"))
    assert (terms, rows[-2:]) == (
        ["a", "c=u", "c=v", "c=w"],
        [[1199, 0, 1, 0, 1199], [7, 0, 0, 1, 8]],
    )
    with pytest.raises(mf.InputError, match=r"line 1202 .* 'oops'"):
        read(text + "oops,u,8\n")


def test_a_table_too_large_to_encode_names_the_column(monkeypatch):
    def table(levels):
        codes = [f"c{i % levels}" for i in range(20_000)]
        return Table(pd.DataFrame({"a": 1.0, "code": codes, "y": 2.0}), "y")

    with pytest.raises(mf.InputError, match=r"'code' .* over 2,000 different"):
        table(5000)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**8))
    with pytest.raises(mf.InputError, match="'code' alone makes 1,500 indicators"):
        table(1500).whole()


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.floats(-1e60, 1e60), min_size=1, max_size=5), st.sampled_from([",.", ";,", "\t,"])
)
def test_every_number_is_read_to_its_last_bit(tmp_path_factory, values, dialect):
    path = tmp_path_factory.mktemp("table") / "data.csv"
    frame = pd.DataFrame({"a": values, "y": 0.5})
    frame.to_csv(path, sep=dialect[0], decimal=dialect[1])
    assert Table(path, "y").whole().A[:, 0].tolist() == values
