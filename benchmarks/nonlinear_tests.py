"""The level, power and speed of the test "rcot".

python benchmarks/nonlinear_tests.py [level] [missing] [power] [graphs] [speed]
"""

import argparse
import time
import zlib
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

import mgraph
from mgraph._runtime.threads import threads
from mgraph.independence.questions import Samples, padded
from mgraph.independence.registry import get_test
from mgraph.table.column import Column
from mgraph.table.table import Table

LEVEL = 0.05
Draw = Callable[[np.random.Generator, int, int], pd.DataFrame]


def frame(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"x": x, "y": y} | {f"z{i}": column for i, column in enumerate(z)})


def total(terms: np.ndarray) -> np.ndarray:
    return terms.sum(axis=0) / max(len(terms), 1) ** 0.5


# In each of these x ⊥ y | z, and both follow the same function of z: the worst case for a misfit.


def linear(rng, rows, given):
    z = rng.normal(size=(given, rows))
    return frame(*total(z) + rng.normal(size=(2, rows)), z)


def curved(rng, rows, given):
    z = rng.normal(size=(given, rows))
    return frame(*total(z**2 + 2 * np.sin(2 * z)) + 0.3 * rng.normal(size=(2, rows)), z)


def interacting(rng, rows, given):
    z = rng.normal(size=(given, rows))
    shared = 2 * np.tanh(2 * total(z)) + total(z * np.roll(z, 1, axis=0))
    return frame(*shared + 0.5 * rng.normal(size=(2, rows)), z)


def radial(rng, rows, given):
    z = rng.normal(size=(given, rows))
    shared = np.sin(2 * np.linalg.norm(z, axis=0))
    return frame(*shared + 0.5 * rng.normal(size=(2, rows)), z)


def skewed(rng, rows, given):
    z = rng.normal(size=(given, rows))
    return frame(*np.exp(total(z) + 0.5 * rng.normal(size=(2, rows))), np.exp(z))


def heavy_tailed(rng, rows, given):
    z = rng.standard_t(2, size=(given, rows))
    return frame(*total(np.abs(z)) + rng.standard_t(2, size=(2, rows)), z)


def shared_spread(rng, rows, given):
    z = rng.normal(size=(given, rows))
    return frame(*np.exp(total(z) / 2) * rng.normal(size=(2, rows)), z)


def steps(rng, rows, given):
    z = rng.normal(size=(given, rows))
    return frame(*total(2.0 * (z > 0.3)) + 0.5 * rng.normal(size=(2, rows)), z)


def mostly_zero(rng, rows, given):
    z = rng.normal(size=(given, rows))
    return frame(*np.maximum(total(z) + rng.normal(size=(2, rows)) - 0.7, 0), z)


def mixed_kinds(rng, rows, given):
    z = rng.normal(size=(given, rows))
    z[::2] = np.digitize(z[::2], [-0.7, 0, 0.7]) - 1.5
    x, y = total(z**2 - 1 + z) + rng.normal(size=(2, rows))
    return frame(np.array([*"bca"])[np.digitize(x, [-0.5, 0.5])], y > 1, z)


NULLS = [
    linear, curved, interacting, radial, skewed, heavy_tailed, shared_spread, steps,
    mostly_zero, mixed_kinds,
]  # fmt: skip


def at_random(rng, rows, given):
    """MCAR: a tenth of each column is missing."""
    data = curved(rng, rows, given)
    return data.mask(rng.random(data.shape) < 0.1)


def by_common_effect(rng, rows, given):
    """MAR: w, an effect of x and y, hides y. Deletion makes them dependent."""
    z = rng.normal(size=(given, rows))
    noise = rng.normal(size=(2, rows))
    data = frame(*total(np.sin(2 * z) + z**2 / 2) + noise, z)
    data["w"] = total(noise) + 0.5 * rng.normal(size=rows)
    data["y"] = data["y"].mask(rng.random(rows) < 0.1 + 0.7 * special.expit(4 * data["w"]))
    return data


def effect(shape: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Draw:
    def draw(rng, rows, given):
        z = rng.normal(size=(given, rows))
        x = total(z) / 2 + rng.normal(size=rows)
        return frame(x, total(np.sin(z)) + shape(x, rng.normal(size=rows)), z)

    return draw


EFFECTS = {
    "x² + e": effect(lambda x, e: x**2 + e),
    "0.2 x² + e": effect(lambda x, e: 0.2 * x**2 + e),
    "sin 3x + e": effect(lambda x, e: np.sin(3 * x) + e),
    "x e": effect(lambda x, e: x * e),
    "0.2 x + e": effect(lambda x, e: 0.2 * x + e),
}


def rejected(draw: Draw, rows: int, given: int, repeats: int, seed: int, **options) -> float:
    """The percentage of testable samples in which x ⊥ y | z is rejected."""
    rng = np.random.default_rng([seed, rows, given, zlib.crc32(draw.__name__.encode())])
    names = [f"z{i}" for i in range(given)]
    options = {"test": "rcot"} | options
    p = np.array(
        [
            mgraph.ci_test(draw(rng, rows, given), "x", "y", names, seed=i, **options).p_value
            for i in range(repeats)
        ]
    )
    return 100 * np.mean(p[~np.isnan(p)] < LEVEL)


def print_rates(cases: dict[str, tuple[Draw, dict]], sizes: list[int], run) -> None:
    print(
        f"{'% rejected, by given columns':34}{'rows':>6}", *(f"{k:5}" for k in run.given), " mean"
    )
    for name, (draw, options) in cases.items():
        for rows in run.rows or sizes:
            repeats = max(run.repeats // 8, 1) if rows > 5000 else run.repeats * (1 + (rows < 500))
            rates = [rejected(draw, rows, k, repeats, run.seed, **options) for k in run.given]
            cells = (f"{rate:5.1f}" for rate in [*rates, np.mean(rates)])
            print(f"{name:34}{rows:6}", *cells, flush=True)


def level(run) -> None:
    print_rates({draw.__name__: (draw, {}) for draw in NULLS}, [200, 2000, 20_000], run)


def missing(run) -> None:
    # With this test, "drw" and "permc" give the same weights here as "mvpc".
    cases = {"MCAR, testwise": (at_random, {})}
    for how in ("mvpc", "testwise"):
        cases[f"MAR, {how}"] = (by_common_effect, {"missing": how})
    print_rates(cases, [500, 2000, 20_000], run)


def power(run) -> None:
    cases = {
        f"{name}, {test}": (draw, {"test": test})
        for name, draw in EFFECTS.items()
        for test in ("rcot", "fisherz")
    }
    print_rates(cases, [200, 1000], run)


def graphs(run) -> None:
    """a → b → c through squares, which no correlation shows, and d apart."""
    rng = np.random.default_rng(run.seed)
    for test, share in [("rcot", 0), ("rcot", 0.2), ("fisherz", 0)]:
        right = 0
        for _ in range(50):
            a, b, c, d = rng.normal(size=(4, 1000))
            b += a**2 - 1
            data = pd.DataFrame({"a": a, "b": b, "c": c + 2 * np.cos(b), "d": d})
            edges = mgraph.discover(data.mask(rng.random(data.shape) < share), test=test).edges
            found = {frozenset(pair) for pair in zip(edges.source, edges.target, strict=True)}
            right += found == {frozenset("ab"), frozenset("bc")}
        print(f"{test}, {share:.0%} missing: the true skeleton in {right} of 50 samples")


def speed(run) -> None:
    def seconds(data: pd.DataFrame, test: str) -> float:
        started = time.process_time()
        mgraph.ci_test(data, "x", "y", data.columns[2:], test=test)
        return time.process_time() - started

    def seconds_alone(data: dict[str, np.ndarray]) -> float:
        """Without reading the DataFrame, but with ranking its columns."""
        started = time.process_time()
        table = Table([Column(name, "continuous", values) for name, values in data.items()])
        question = padded([[*range(len(table))]])
        get_test("rcot").answer(table, question, Samples.unweighted(question))
        return time.process_time() - started

    rng = np.random.default_rng(run.seed)
    for given in (0, 1, 3):
        data = curved(rng, 2000, given)
        arrays = {name: data[name].to_numpy() for name in data}
        seconds(data[:100], "kci")  # Imports are not timed.
        ours = np.median([seconds(data, "rcot") for _ in range(50)])
        with threads(1):
            alone = np.median([seconds_alone(arrays) for _ in range(50)])
        theirs = np.median([seconds(data, "kci") for _ in range(1 if given else 3)])
        print(
            f"2,000 rows, {given} given, ms of CPU: kci {1000 * theirs:.0f}; rcot through ci_test "
            f"{1000 * ours:.1f}, {theirs / ours:.0f} times faster; "
            f"rcot alone {1000 * alone:.1f}, {theirs / alone:.0f} times"
        )
    for rows in (10_000, 100_000, 1_000_000):
        print(f"{rows:,} rows, 3 given: rcot {seconds(curved(rng, rows, 3), 'rcot'):.2f} s of CPU")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (level, missing, power, graphs, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=[*studies], metavar="|".join(studies))
    parser.add_argument(
        "--repeats", type=int, default=200, help="twice under 500 rows, 1/8 over 5,000"
    )
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--given", type=int, nargs="+", default=range(5))
    parser.add_argument("--seed", type=int, default=2027)
    run = parser.parse_args()
    for name in run.studies:
        studies[name](run)
