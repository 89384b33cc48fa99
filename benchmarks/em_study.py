"""List-wise deletion against EM and MCMC, from 5% to 50% missing (Wu, Deng, Qiao and Li).

Five normal columns, all correlated 0.5, on 1,000 rows; cells of every column are hidden
completely at random. The first is regressed on the others, so each true slope is 0.2.
"""

import numpy as np
import pandas as pd

import mgraph

ROWS, REPEATS, SLOPE = 1000, 100, 0.2


def regress(table):
    design = np.column_stack([table.iloc[:, 1:], np.ones(len(table))])
    slopes, squares, *_ = np.linalg.lstsq(design, table.iloc[:, 0])
    variances = squares[0] / (len(table) - 5) * np.linalg.inv(design.T @ design).diagonal()
    return slopes[:4], variances[:4]


def analyses(data, seed):
    yield "list-wise", *regress(data.dropna())
    filled = mgraph.impute(data, imputer=mgraph.get_imputer("em", fill="mean"), m=1)
    yield "EM, means filled in", *regress(filled[0])
    fits = [regress(table) for table in mgraph.impute(data, imputer="mcmc", m=5, seed=seed)]
    pooled = mgraph.pool(*zip(*fits, strict=True))
    yield "MCMC, 5 draws", pooled["estimate"].to_numpy(), pooled["std_error"].to_numpy() ** 2


rows = []
for share in (0.05, 0.1, 0.2, 0.3, 0.4, 0.5):
    for seed in range(REPEATS):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.multivariate_normal(np.zeros(5), (1 + np.eye(5)) / 2, ROWS))
        for method, slopes, variances in analyses(data.mask(rng.random(data.shape) < share), seed):
            errors = slopes - SLOPE
            rows.append(
                (share, method, errors.mean(), np.mean(errors**2), np.sqrt(variances).mean())
            )
table = pd.DataFrame(rows, columns=["missing", "method", "bias", "rmse", "stated error"])
table = table.groupby(["missing", "method"], sort=False).mean()
print(table.assign(rmse=np.sqrt(table["rmse"])).round(3).unstack().to_string())
