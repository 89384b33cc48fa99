"""Time `read_table` beside `pandas.read_csv`, on CSV files of about 200 MB."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import mgraph

BLOCK_ROWS = 50_000


def tables(rng):
    numbers = pd.DataFrame(rng.normal(size=(BLOCK_ROWS, 20)).round(6)).add_prefix("x")
    codes = pd.DataFrame(rng.integers(0, 100, (BLOCK_ROWS, 20))).add_prefix("q")
    labels = pd.DataFrame(rng.choice(["north", "south", "east"], (BLOCK_ROWS, 5))).add_prefix("g")
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(999, size=BLOCK_ROWS), "D")
    mixed = pd.concat([numbers.iloc[:, :8], codes.iloc[:, :6], labels], axis=1).assign(day=days)
    return {
        "numbers": numbers.mask(rng.random(numbers.shape) < 0.1),
        "whole numbers": codes,
        "mixed": mixed.mask(rng.random(mixed.shape) < 0.1),
    }


def seconds(read, path):
    """The elapsed time and the processor time, which counts every thread."""
    started = np.array([time.perf_counter(), time.process_time()])
    read(path)
    return np.array([time.perf_counter(), time.process_time()]) - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Columns | mgraph, s | pandas, s | Ratio | Ratio of processor time |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table in tables(np.random.default_rng(0)).items():
            header, rows = table.to_csv(index=False).split("\n", 1)
            path.write_text(header + "\n" + rows * round(options.megabytes * 1e6 / len(rows)))
            runs = [
                [seconds(read, path) for read in (mgraph.read_table, pd.read_csv)]
                for _ in range(options.repeats)
            ]
            ours, theirs = np.min(runs, axis=0)
            figures = (ours[0], theirs[0], *(ours / theirs))
            print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
