"""Random tables come back from every format and spelling, and damaged files get a clear error."""

import csv
import itertools
import random
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import mgraph
from mgraph import MGraphError
from mgraph.table.intake import take_in

LABELS = ["red", "dark, green", 'so "blue"', "écru", "None", "a;b"]


def random_table(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(25, 60)
    makers = {
        "amount": lambda: (rng.normal(size=rows) * 10.0 ** rng.integers(0, 5)).round(2),
        "count": lambda: rng.integers(0, 60, rows),
        "label": lambda: rng.choice(LABELS, rows),
        "rating": lambda: rng.choice(["Never", "Sometimes", "Always"], rows),
        "code": lambda: rng.choice(["007", "07", "7"], rows),
        "day": lambda: pd.Timestamp("1990") + pd.to_timedelta(rng.integers(9999, size=rows), "D"),
    }
    kinds = ["amount", *rng.choice(list(makers), rng.integers(2, 6))]
    table = pd.DataFrame({f"{kind}{i}": makers[kind]() for i, kind in enumerate(kinds)})
    hidden = (rng.random(table.shape) < 0.1) & (table.columns != "amount0")
    return table.mask(hidden).iloc[:, rng.permutation(len(kinds))]


def assert_comes_back(table, path):
    data = mgraph.read_table(path)
    assert list(data) == list(table)
    for name in table:
        assert data[name].isna().equals(table[name].isna())
        assert data[name].dropna().tolist() == table[name].dropna().tolist()
    for found, expected in zip(take_in(data).columns, take_in(table).columns, strict=True):
        assert (found.kind, found.labels) == (expected.kind, expected.labels)
        np.testing.assert_array_equal(found.values, expected.values)


def with_blanks(table):
    return table.fillna({name: "" for name in table if table[name].dtype.kind == "O"})


WRITERS = {
    "xlsx": lambda table, path: table.to_excel(path),
    "parquet": lambda table, path: table.to_parquet(path),
    "csv.gz": lambda table, path: table.to_csv(path),
    "dta": lambda table, path: pyreadstat.write_dta(with_blanks(table), path),
    "sav": lambda table, path: pyreadstat.write_sav(with_blanks(table), path),
    "xpt": lambda table, path: pyreadstat.write_xport(with_blanks(table), path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_random_table_comes_back_from_each_format(tmp_path, suffix):
    for seed in range(4):
        WRITERS[suffix](table := random_table(seed), path := str(tmp_path / f"t.{suffix}"))
        assert_comes_back(table, path)


@pytest.mark.parametrize("seed", range(40))
def test_a_random_table_comes_back_from_each_spelling(tmp_path, seed):
    table, choose = random_table(seed), random.Random(seed).choice
    separator, decimal = choose([",.", ";,", ";.", "\t.", "\t,", "|."])
    form = choose(["{:.2f}", "{:,.2f}", "{:,.2f} €", "${:,.2f}", "{:.2f}%", " {:.9e} "])
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    written = table.assign(amount0=[form.format(x).translate(marks) for x in table["amount0"]])
    text = written.to_csv(
        sep=separator,
        decimal=decimal,
        index=choose([True, False]),
        na_rep=choose(["", "NULL", "#N/A"]),
        quoting=choose([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        date_format=choose(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d%b%Y", "%B %d, %Y"]),
        lineterminator="\n",
    )
    text = choose(["", "\ufeff", "A study\n\n"]) + text + choose(["", "\n\n", "\nSource: us\n"])
    (tmp_path / "t.csv").write_text(text, "utf-8", newline=choose(["\n", "\r\n", "\r"]))
    assert_comes_back(table, tmp_path / "t.csv")


def damaged(text, pieces, chance):
    """The text with a few stretches replaced by pieces that parsers care about."""
    for _ in range(chance.randint(1, 6)):
        start = chance.randint(0, len(text))
        stop = start + chance.choice([0, 0, 1, 3, 20, 400])
        text = text[:start] + chance.choice(pieces) * chance.choice([1, 1, 1, 2, 50]) + text[stop:]
    return text


def check_quick_and_clear(read, path, text):
    Path(path).write_bytes(text.encode("utf-8", "surrogateescape"))
    started = time.process_time()
    with suppress(MGraphError):
        read(path)
    assert time.process_time() - started < 2, text


TEXT_PIECES = [*',;\t| "\n\r\0.-09e%$<:²٣', "", "\udcff", "\ufeff", "NA", '"NA"', "Total",
               "\nSD,1,2", "sep=;\n", "1e999", "inf", "-999", "31/02/2020", "9999-12-31", "25:61",
               "\nMean,", "ImportId"]  # fmt: skip
STUDY = """file = "t.csv"
columns = ["a", "b"]
tiers = [["a"], ["b*"]]
required = [["a", "b"]]
missing_codes = { "*" = [-9], a = 0 }
kinds = { a = "ordinal" }
levels = { b = ["x", "y"] }
"""
KEYS = ["file", "columns", "missing_codes", "kinds", "levels", "encoding", "sheet", "separator",
        "decimal", "header_row", "date_format", "sample_size",
        "tiers", "required", "forbidden"]  # fmt: skip
VALUES = ['""', '"a"', '"%"', '"hex"', '"\\u0000"', "0", "-1", "1.5", "nan", "true", "2020-01-01",
          "[]", "[[]]", '[["a"]]', "[1, [2]]", "[{a = 1}]", "{}", "{a = {}}", "{a = []}",
          "{a = [[1]]}", "9223372036854775807", '[["' + "*" * 40 + 'z"]]']  # fmt: skip


def test_damaged_text_gives_a_table_or_a_clear_error(tmp_path, seed=0, runs=200):
    chance = random.Random(seed)
    texts = [random_table(n)[:12].to_csv(sep=",;\t"[n % 3], index=n % 2) for n in range(6)]
    take_in(random_table(0))  # Compiling is not timed.
    for _ in range(runs):
        text = damaged(chance.choice(texts), TEXT_PIECES, chance)
        check_quick_and_clear(
            lambda path: take_in(mgraph.read_table(path)), tmp_path / "t.csv", text
        )


def test_a_damaged_study_file_gives_a_study_or_a_clear_error(tmp_path, seed=0, runs=100):
    chance = random.Random(seed)
    (tmp_path / "t.csv").write_text("a,b,blood_pressure_at_rest\n1,x,1\n2,y,2\n3,x,4\n")
    texts = [
        damaged(STUDY, [*"[]{}=,\"'*#\n\\", "", "\udcff", *VALUES], chance) for _ in range(runs)
    ]
    for key, value in itertools.product(KEYS, VALUES):
        texts.append(f"{key} = {value}\n" + 'file = "t.csv"' * (key != "file"))
    for text in [*texts, "tiers = " + "[" * 5000]:
        check_quick_and_clear(mgraph.read_study, tmp_path / "s.toml", text)
