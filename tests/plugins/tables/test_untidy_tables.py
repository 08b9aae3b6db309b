"""Tables with units, codes, totals, notes and gaps: the clean table's numbers, or the cause."""

import bz2
import gzip
import lzma
import zipfile
from datetime import time

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest

import moframe as mf
from moframe_tables import Table, sources

rng = np.random.default_rng(0)
BASE = pd.DataFrame(
    {
        "x": rng.integers(20, 60, 60),
        "z": rng.normal(size=60).round(2),
        "g": rng.choice(["east", "north", "Old Port"], 60),
    }
).assign(y=lambda table: (3 * table.x + 5 * table.z + rng.normal(size=60)).round(2))
CSV = BASE.to_csv(index=False)


def contents(table):
    block = table.whole()
    return table.terms, np.column_stack([block.A, block.b]).tolist()


CLEAN = contents(Table(BASE, "y"))


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        text = data if isinstance(data, str) else data.to_csv(index=False)
        (tmp_path / "data.csv").write_text(text, "utf-8")
        return Table(tmp_path / "data.csv", "y", **options)

    return read


def with_cells(column, cells):
    return BASE.assign(**{column: [cells.get(i, cell) for i, cell in enumerate(BASE[column])]})


@pytest.mark.parametrize("column", ["x", "z", "y"])
@pytest.mark.parametrize(
    "form",
    [
        "{}%",
        "{} %",
        "${}",
        "₹{}",
        "R$ {}",
        "CHF {}",
        "{}\u00a0€",
        "{} m2",
        "{}km/h",
        "{} sq ft",
        "{}°C",
    ],
)
def test_a_number_with_one_unit_is_a_number(read, column, form):
    table = BASE.assign(**{column: BASE[column].map(form.format)})
    assert contents(read(table)) == CLEAN
    assert contents(read(table.to_csv(index=False, sep=";").replace(".", ","))) == CLEAN


@pytest.mark.parametrize("form", ["({})", "(${})", "$({})", "-${}", "−{}", "{}-"])
def test_an_accountants_negative_numbers(read, form):
    plus = "${}" if "$" in form else "{}"
    cells = [form.format(-z) if z < 0 else plus.format(z) for z in BASE.z]
    assert contents(read(BASE.assign(z=cells))) == CLEAN


def test_grouped_amounts_and_times(read, tmp_path):
    amounts = read('x,y\n"$16,158.00",1\n950,2\n"$1,23,456.50",3\n')
    assert amounts.whole().A[:, 0].tolist() == [16158, 950, 123456.5]
    seconds = contents(Table(BASE.assign(x=60 * BASE.x), "y"))
    assert contents(read(BASE.assign(x=BASE.x.map("0:{}:00".format)))) == seconds
    BASE.assign(x=[time(0, x) for x in BASE.x]).to_excel(tmp_path / "times.xlsx", index=False)
    assert contents(Table(tmp_path / "times.xlsx", "y")) == seconds


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["<40" if x < 48 else x for x in BASE.x], r"line \d+ .* '<40'.* in place of each limit"),
        ([f"{x} {'kg' if x % 3 else 'g'}" for x in BASE.x], "g', which is not a number in kg"),
        ([f"{x} {['kg', 'g', 't'][x % 3]}" for x in BASE.x], "in one way"),
        ([0.25, *BASE.x[1:].map("{}%".format)], "line 2 .* '0.25', which is not a number in %"),
        (BASE.z.map("{} ± 0.3".format), "± 0.3'"),
        (["ND", *BASE.x[1:]], "'ND'.* --missing-values"),
        ([-999, *BASE.x[1:]], r"-999 \(line 2\).* --missing-values=-999"),
        ([*BASE.x[1:], 9999], r"9999 \(line 61\)"),
    ],
)
def test_what_is_mostly_numbers_is_never_a_category(read, cells, message):
    with pytest.raises(mf.InputError, match=message):
        read(BASE.assign(x=cells))


def test_numbers_after_an_unknown_word_get_a_warning(read):
    with pytest.warns(mf.MoframeWarning, match="'x' is read as text.* 'approx'"):
        read(BASE.assign(x=BASE.x.map("approx {}".format)))


@pytest.mark.parametrize(
    "levels",
    [
        ["18 through 24", "25 through 34", "35 through 44"],
        ["10-10-10", "20-20-20", "5-10-15"],
        ["1-5", "11-20", "6-10"],
        ["Jan", "June", "May"],
        ["Q1", "Q2", "Q3"],
        ["1st", "2nd", "3rd"],
        ["1_good", "2_fair", "3_poor"],
        ["1988F1", "1988F2", "1989F2"],
        ["50-", "55-", "60-"],
        ["AA", "Aa", "aa"],
        ["02134", "07030", "10001"],
    ],
)
def test_levels_that_look_like_dates_or_numbers(read, levels):
    cells = BASE.g.map(dict(zip(["Old Port", "east", "north"], levels, strict=True)))
    terms, rows = contents(read(BASE.assign(g=cells)))
    assert (terms[2:], rows) == ([f"g={level}" for level in levels], CLEAN[1])


def test_spellings_of_a_level_are_one_level_unless_it_is_named(read):
    cells = {0: BASE.g[0].upper(), int((BASE.g == "Old Port")[1:].idxmax()): "Old\u00a0Port"}
    assert contents(read(with_cells("g", cells))) == CLEAN
    assert len(read(with_cells("g", cells), categories="g").terms) == 6


@pytest.mark.parametrize("marker", ["..", "#DIV/0!", "ND", "-999", "-999.0"])
def test_markers_of_missing_values(read, marker):
    with pytest.warns(mf.MoframeWarning, match=r"'x' lacks 1 \(line 2\)"):
        table = read(with_cells("x", {0: marker}), missing="drop", missing_values=["ND", -999])
    assert contents(table)[1] == CLEAN[1][1:]


def test_nines_may_be_measurements(read):
    assert read(with_cells("x", {0: 99})).predictors[0].range[1] == 99
    assert read(with_cells("x", {0: 9999}), missing_values="").predictors[0].range[1] == 9999


def total(rows, label):
    return pd.DataFrame([{**rows[["x", "z", "y"]].sum(), "g": label}])


GROUPS = [(rows, total(rows, f"{name} Total")) for name, rows in BASE.groupby("g")]


@pytest.mark.parametrize("piece", [1, 2**18])
@pytest.mark.parametrize(
    "parts",
    [
        [total(BASE, "Grand Total"), BASE],
        [total(BASE, "Alle"), BASE],
        [part for group in GROUPS for part in group],
        [part for group in GROUPS for part in group[::-1]],
    ],
)
def test_totals_are_named_and_can_be_skipped(read, monkeypatch, parts, piece):
    monkeypatch.setattr(sources, "PIECE", piece)
    table = pd.concat(parts, ignore_index=True)
    lines = ", ".join(map(str, 2 + np.flatnonzero(~table.g.isin(BASE.g))))
    with pytest.raises(mf.InputError, match=f"Lines? {lines} of .* totals.* --skip-rows"):
        read(table)
    assert sorted(contents(read(table, skip_rows=lines))[1]) == sorted(CLEAN[1])


def test_a_total_beside_an_average_and_a_name_like_it(read):
    mean = total(BASE, "Average").assign(**BASE[["x", "z", "y"]].mean())
    table = pd.concat([with_cells("g", {3: "Total Wine"}), total(BASE, "Total"), mean])
    with pytest.raises(mf.InputError, match=r"Line 62 .* totals"):
        read(table)


def test_markers_among_codes_and_decimal_commas(read):
    codes = BASE.g.map({"Old Port": "07030", "east": "10001", "north": "-999"})
    table = read(BASE.assign(g=codes), missing="fill", missing_values=-999)
    assert table.terms[2:] == ["g=07030", "g=10001", "g=missing"]
    german = with_cells("z", {0: -99.9}).assign(x=9).to_csv(sep=";", decimal=",", index=False)
    table = read(german, missing="fill", missing_values="-99,9")
    assert [predictor.has_gaps for predictor in table.predictors] == [False, True, False]


def test_untidy_but_plain_tables(read):
    assert contents(read(CSV + " , , , \n")) == CLEAN
    assert read(BASE.assign(x=[f"{17 * i:04}" for i in range(60)])).terms[0] == "x"
    assert read(BASE.assign(at=[f"{i} {i + 4}th Ave" for i in range(60)])).terms == CLEAN[0]
    assert read("x,y\n$5,1\n$ -,2\n$7,4\n").whole().A[:, 0].tolist() == [5, 0, 7]


def test_a_level_may_be_called_total(read):
    assert read(BASE.replace({"g": {"east": "Total"}})).n_rows == 60


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (CSV.replace("y\n", "y\nkg,cm,,EUR\n", 1), 2),
        (CSV + "\nSource: a survey\n", 63),
        (CSV + ",,,\nSource: a survey,,,\n", 63),
    ],
)
def test_the_advice_on_a_note_works(read, text, line):
    with pytest.raises(mf.InputError, match=rf"--skip-rows {line}\.$"):
        read(text)
    assert contents(read(text, skip_rows=line)) == CLEAN
    assert contents(read(text, skip_rows="62-" if line > 2 else [2, 99])) == CLEAN


def test_columns_that_give_the_target_away_are_named(read):
    ordered = BASE.sort_values("y")
    assert "Left out 'customer_id'" in str(read(ordered.assign(customer_id=range(60))).notes)
    for leak in (ordered.y, -np.log(ordered.y), range(60)):
        with pytest.warns(mf.MoframeWarning, match="in step with 'leak'"):
            read(ordered.assign(leak=leak))


def test_a_repeated_name_can_be_excluded(read):
    twice = pd.concat([BASE, BASE.z], axis=1)
    assert read(twice, exclude="z").terms == [term for term in CLEAN[0] if term != "z"]


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "quarters"])
def test_times_are_what_a_date_parser_takes(read, form):
    days = pd.date_range("2001-01-01", periods=60, freq="95D")
    cells = days.to_period("Q").strftime("%Y Q%q") if form == "quarters" else days.strftime(form)
    assert (np.diff(read(BASE.assign(t=cells), time="t").keys["t"]) > 0).all()
    assert contents(read(BASE.assign(t=cells))) == CLEAN


def test_dates_with_two_readings_are_refused(read):
    for times in (
        "01/02/2024 02/01/2024",
        "19-01-01 19-08-29",
        "25/03/74 03/03/80",
        "01.2021 02.2020",
    ):
        with pytest.raises(mf.InputError, match="the day, the month and the year"):
            read("t,x,y\n{},1,2\n{},2,3\n".format(*times.split()), time="t")
    with pytest.raises(mf.InputError, match=r"line 3 .* not a date like the others"):
        read("t,x,y\n13/02/2024,1,2\n02/13/2024,2,3\n03/04/2024,1,5\n", time="t")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "zip"])
def test_compressed_files(tmp_path, suffix):
    path, content = tmp_path / f"data.csv.{suffix}", CSV.encode("utf-16")
    if suffix == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("data.csv", content)
            archive.writestr("__MACOSX/._data.csv", b"")
    else:
        packers = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
        path.write_bytes(packers.get(suffix, pa.Codec("zstd").compress)(content))
    assert contents(Table(path, "y")) == CLEAN
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(mf.InputError, match="damaged"):
        Table(path, "y")


def test_frames_of_arrow_and_polars():
    columns = BASE.to_dict("list")
    coded = polars.DataFrame(columns).with_columns(polars.col("g").cast(polars.Categorical))
    for frame in (pa.table(columns), polars.DataFrame(columns), coded):
        assert contents(Table(frame, "y")) == CLEAN


def test_parquet_keeps_what_pandas_knew(tmp_path):
    months = pd.period_range("2020-01", periods=60, freq="M")
    frame = BASE.assign(dose=pd.Categorical(BASE.x % 3), month=months, band=pd.cut(BASE.x, 3))
    frame.drop(columns="band").to_parquet(tmp_path / "data.parquet")
    assert contents(Table(tmp_path / "data.parquet", "y")) == contents(
        Table(frame, "y", exclude="band")
    )


def test_a_quoted_line_break_may_fall_between_pieces(read, monkeypatch):
    monkeypatch.setattr(sources, "PIECE", 1)
    rows = "".join(f'{i % 7},"a\nnote\n{i}",{i}\n' for i in range(700))
    assert read("x,note,y\n" + rows).whole().b.tolist() == list(range(700))
    with pytest.raises(mf.InputError, match="line 2102 "):
        read("x,note,y\n" + rows + "oops,a,1\n")


@pytest.mark.parametrize(
    "levels",
    [
        ["1. Industrial", "2. Information"],
        ["1. class", "2. class", "3. class"],
        ["1 star", "2 stars", "3 stars"],
        ["2WD", "4WD", "AWD"],
        ["3G", "4G", "5G"],
        [f"{grade}{form}" for grade in range(1, 8) for form in "AB"],
        ["1", "2", "3+"],
        ["0", "1-5", "6 or more"],
        [f"{i}. Trade{chr(97 + i)}" for i in range(10, 25)],
    ],
)
def test_labels_with_digits_are_levels_whichever_is_the_most_frequent(read, levels):
    for usual in levels[:3]:
        table = read(BASE.assign(g=(2 * levels + [usual] * 60)[:60]))
        assert list(table.predictors[2].levels) == sorted(levels)


@pytest.mark.parametrize("piece", [1, 2**18])
def test_times_of_two_forms_are_refused(read, monkeypatch, piece):
    monkeypatch.setattr(sources, "PIECE", piece)
    times = [f"{40 + i % 20}:{i % 60:02}" for i in range(1500)] + ["1:05:28"]
    with pytest.raises(mf.InputError, match=r"line 1502 .*'1:05:28'.* in one way"):
        read(pd.DataFrame({"t": times, "y": np.cos(range(1501))}))


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize("order", ["xgy", "gy", "yg", "gzxy"])
@pytest.mark.parametrize("last", [10, 15])
def test_stray_quotes_never_merge_rows(read, separator, order, last):
    rows = with_cells("g", {9: '"Big one', last: 'pipe 5"'})[list(order)].astype(str)
    with pytest.raises(mf.InputError, match=r"Line 11 .* quotation mark"):
        read("\n".join(map(separator.join, [order, *rows.to_numpy()])))


@pytest.mark.parametrize("note", ["some text\n" * 300, 'a ""b"", c\nd, e, f'])
def test_long_quoted_cells_after_an_inch_mark(read, monkeypatch, note):
    monkeypatch.setattr(sources, "PIECE", 1)
    rows = "".join(f'{i % 7},"{note}",{i}\n' for i in range(1, 900))
    table = read('x,note,y\n3,5" pipe,0\n' + rows, exclude="note")
    assert table.whole().b.tolist() == list(range(900))


def test_a_short_row_does_not_hide_stray_quotes(read):
    rows = with_cells("g", {9: '"Big one', 14: 'pipe 5"'}).astype(str)
    lines = list(map(",".join, [rows.columns, *rows.to_numpy()]))
    lines[12] = "1,2"
    with pytest.raises(mf.InputError, match=r"Line 11 .* quotation mark"):
        read("\n".join(lines))


@pytest.mark.parametrize("name", ["patient_id", "PATIENTID", "subject", "Store Number"])
def test_an_identifier_that_repeats_is_no_quantity(read, name):
    table = read(BASE.assign(**{name: np.arange(60) // 6 + 100}))
    assert len(table.predictors[-1].levels) == 10
    assert pd.factorize(table.keys[name])[0].tolist() == (np.arange(60) // 6).tolist()
    assert contents(read(BASE.assign(patient_id=[0, *range(59)]))) == CLEAN


def test_all_faults_are_reported_at_once(read):
    table = with_cells("x", {3: "ND"}).assign(z=[-999, *BASE.z[1:]], w=[*BASE.z[1:], "<2"])
    with pytest.raises(mf.InputError) as caught:
        read(table.assign(g=[*BASE.g[:9], None, *BASE.g[10:]]))
    faults = str(caught.value).splitlines()
    for fault, words in zip(faults, ["'ND'", "'<2'", "-999", "'g' lacks 1"], strict=True):
        assert words in fault
    with pytest.raises(mf.InputError, match=r"--skip-rows 62,63\.$"):
        read(CSV + "1,2\n3,4\n")


@pytest.mark.parametrize("name", ["ZIP", "zipcode", "Postal Code", "home_postcode", "PLZ"])
def test_a_postal_code_is_no_quantity(read, name):
    table = read(BASE.assign(**{name: np.resize([98103, 10115, 60311], 60)}))
    assert table.terms[-3:] == [f"{name}={code}" for code in (10115, 60311, 98103)]
    distinct = read(BASE.assign(**{name: 10115 + 7 * np.arange(60)}))
    assert f"Left out {name!r}: it has too many different codes." in distinct.notes


def test_a_level_that_passes_for_a_gap_is_named(read):
    regions, doubt = BASE.replace("north", "NA"), "In 'g', 'NA' stands for a missing value"
    with pytest.raises(mf.InputError, match=f"{doubt}.*--categories"):
        read(regions)
    with pytest.warns(mf.MoframeWarning, match=doubt):
        read(regions, missing="drop")
    assert "g=NA" in read(regions, categories="g").terms
    with pytest.raises(mf.InputError, match=r"--exclude for the columns\.$"):
        read(BASE.replace("north", ""))
