import numpy as np
import pandas as pd
import pytest
from helpers import linear

from mgraph import ci_test, discover
from mgraph.table.copies import without_copies
from mgraph.table.intake import take_in


@pytest.mark.parametrize("numbered", [False, True])
def test_a_stacked_table_gives_the_short_tables_result(rng, numbered):
    short = linear(rng, 40, a={}, b={"a": 2}, c={}, d={}, e={}).round(2)
    stacked = pd.concat([short] * 8, ignore_index=True)
    result = discover(stacked.assign(row=range(320)) if numbered else stacked, search="pc")
    assert list(result.set_aside) == ["row"] * numbered
    pd.testing.assert_frame_equal(result.edges, discover(short, search="pc").edges)
    (note,) = (note for note in result.notes if note.code == "copied-rows")
    assert note.figures == {"rows": 320, "distinct": 40}
    assert ci_test(stacked, "c", "d") == ci_test(short, "c", "d")


def test_rows_that_were_copied_unevenly_count_once(rng):
    short = linear(rng, 200, a={}, b={}, c={}).mask(rng.random((200, 3)) < 0.02)
    assert len(without_copies(short.loc[short.index.repeat(rng.integers(1, 4, 200))])) == 200


@pytest.mark.parametrize(("levels", "columns"), [(2, 3), (2, 10), (5, 4), (40, 2), (15, 3)])
def test_equal_rows_of_a_coarse_table_are_real(rng, levels, columns):
    data = pd.DataFrame(rng.integers(0, levels, (3000, columns)))
    assert len(without_copies(data)) == 3000


def test_a_table_of_round_frequencies_is_real(rng):
    cells = pd.DataFrame(np.indices((3, 3, 3)).reshape(3, -1).T)
    data = cells.loc[cells.index.repeat(10 * rng.integers(1, 9, 27))]
    assert len(without_copies(data)) == len(data)


def test_two_answers_that_share_their_one_yes_are_both_kept(rng):
    data = linear(rng, 500, x={}).assign(a=np.arange(500) == 7, b=np.arange(500) == 7)
    result = discover(data, search="pc")
    assert (result.set_aside, result.derived) == ({}, {})


def test_an_amount_that_is_constant_within_groups_is_kept(rng):
    group = rng.integers(0, 12, 600)
    data = pd.DataFrame(
        {
            "state": [f"s{number}" for number in group],
            "code": rng.permutation(12)[group] + 1,
            "area": rng.integers(1000, 90_000, 12)[group],
            "tax": rng.random(12)[group],
        }
    )
    assert take_in(data).set_aside == {"code": "a one-to-one recoding of state"}
