"""How often Little's test rejects at 0.05: under MCAR, where it should not, and under MAR.

Columns are correlated 0.5. "Textbook" is the plain chi-square p-value of the same statistic.
"""

import numpy as np
import pandas as pd
from scipy.stats import chi2

from mgraph.missingness.little import little_test
from mgraph.table.derived import find_derivations
from mgraph.table.intake import take_in

REPEATS, FIRST_SEED = 400, 1000
FORMS = {
    "normal": lambda z: z,
    "log-normal": np.exp,
    "binary, 2% ones": lambda z: (z > 2.05).astype(float),
    "with a sum": lambda z: np.column_stack([z[:, :-1], z[:, 0] + z[:, 1]]),
}
SETTINGS = [
    ("normal", 100, 5, 0.1, False),
    ("normal", 1000, 10, 0.1, False),
    ("normal", 500, 10, 0.6, False),
    ("normal", 120, 30, 0.02, False),
    ("log-normal", 1000, 10, 0.05, False),
    ("binary, 2% ones", 1000, 20, 0.02, False),
    ("with a sum", 500, 6, 0.1, False),
    ("normal", 500, 5, 0.1, True),
]

lines = []
for form, rows, width, share, is_mar in SETTINGS:
    tests = []
    for seed in range(FIRST_SEED, FIRST_SEED + REPEATS):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1))
        hidden = rng.random(z.shape) < share
        if is_mar:  # The second column is missing three times as often where the first is high.
            hidden[:, 0] = False
            hidden[:, 1] = rng.random(rows) < np.where(z[:, 0] > 0, 3 * share, share)
        table = take_in(pd.DataFrame(FORMS[form](z / np.sqrt(2))).mask(hidden)).table()
        tests.append(little_test(table, find_derivations(table), seed))
    rejected = np.mean([(t.p_value < 0.05, chi2.sf(t.statistic, t.df) < 0.05) for t in tests], 0)
    lines.append(("MAR" if is_mar else "MCAR", form, rows, width, share, *rejected))
heads = ["", "columns", "rows", "width", "missing", "rejected", "textbook"]
print(pd.DataFrame(lines, columns=heads).round(3).to_string(index=False))
