"""The level and power of PermC and DRW.

W = X + Y + noise on 2,000 rows. Y is hidden with probability 0.9 where W is below its median, and
0.1 elsewhere. In the binary table all three columns are cut in two.
"""

import numpy as np
import pandas as pd

import mgraph

ROWS, REPEATS = 2000, 1000
STRATEGIES = ("testwise", "permc", "drw", "mvpc")


def sample(slope, binary, rng):
    x = rng.normal(size=ROWS)
    y = slope * x + rng.normal(size=ROWS)
    if binary:
        x, y = (x > 0) * 1.0, (y > 0) * 1.0
    w = x + y + rng.normal(size=ROWS) * (0.5 if binary else 1)
    low = w < np.median(w)
    y[rng.random(ROWS) < np.where(low, 0.9, 0.1)] = np.nan
    return pd.DataFrame({"x": x, "y": y, "w": ~low if binary else w})


for title, slope, binary in [
    ("X ⊥ Y", 0, False),
    ("X ⊥ Y, binary", 0, True),
    ("Y = 0.15X + noise", 0.15, False),
]:
    rng = np.random.default_rng(7)
    samples = [sample(slope, binary, rng) for _ in range(REPEATS)]
    rates = [
        np.mean([mgraph.ci_test(data, "x", "y", missing=name).p_value < 0.05 for data in samples])
        for name in STRATEGIES
    ]
    print(
        title,
        *(f"{name} {rate:.1%}" for name, rate in zip(STRATEGIES, rates, strict=True)),
        sep=" | ",
    )
