"""A formula is read as arithmetic, and nothing in it is ever run."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgraph import MGraphError
from mgraph.imputation.formulas import Formula
from mgraph.table.column import Column

a, b = np.array([1.0, 4, np.nan, 0]), np.array([2.0, 3, 1, 5])
COLUMNS = {
    "a": Column("a", "continuous", a),
    "b.kg": Column("b.kg", "continuous", b),
    "log (m)": Column("log (m)", "continuous", b),
    "sex": Column("sex", "binary", np.array([0, 1, 1, np.nan]), ("f", "m^2")),
}
NA = np.nan


def computed(text):
    return Formula.read("y", text, COLUMNS)(lambda name: COLUMNS[name].values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("~ I(a / (b.kg / 100)^2)", a / (b / 100) ** 2),
        ("-a ** 2 + 1e-1 * `log (m)`", -(a**2) + b / 10),
        ("2^b.kg^2", 2 ** (b**2)),
        ("np.sqrt(a) + log(b.kg)", np.sqrt(a) + np.log(b)),
        ("b.kg / a", [2, 0.75, NA, NA]),
        ("a^0", [1, 1, NA, 1]),
        ("a > 0 & b.kg > 2 | !(b.kg != 5)", [0, 1, NA, 1]),
        ("(a > 0) + (a > 1)", [1, 2, NA, 0]),
        ("b.kg * (sex == 'm^2')", [0, 3, 1, NA]),
        ("ifelse(b.kg > 1, a, 7)", [1, 4, 7, 0]),
        ("round(pmax(a, b.kg) / 3, 1)", [0.7, 1.3, NA, 1.7]),
        ("a + 9^9^9^9", [NA] * 4),
    ],
)
def test_arithmetic(text, expected):
    np.testing.assert_allclose(computed(text), expected)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "a.__class__",
        "(a).real",
        "a[0]",
        "[a for a in a]",
        "lambda: a",
        "a if a else a",
        "a + 'x'",
        "a + sex",
        "sex == 'x'",
        "log(a, 2)",
        "log(*a)",
        "a`a`",
        "a # b",
        "1 + 2",
        "",
        "a\0",
        "-" * 3000 + "a",
        "(" * 2000 + "a" + ")" * 2000,
        "a+" * 2000 + "a",
        len,
    ],
    ids=lambda text: repr(text)[:20],
)
def test_anything_else_is_refused(text):
    with pytest.raises(MGraphError, match="formula of 'y' cannot be read"):
        computed(text)


WORDS = ["a", "sex", "`", "1", "0x1", "1j", "log", "'f'", "not", " ", *"()[]+-*/^<=!&|,.~:_\\\n"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=8).map("".join))
def test_any_text_gives_a_column_or_a_clear_error(text):
    try:
        values = computed(text)
    except MGraphError:
        return
    assert values.shape == (4,)
