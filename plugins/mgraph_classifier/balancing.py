"""Resampling by class, so that a classifier does not ignore a rare class.

A sample is a weight for each row: 0 leaves the row out, and 2 takes it twice.
"""

import numpy as np

#: Each spelling of the `balance` option, and what it stands for.
BALANCES = {None: None, "none": None, "down": "down", "up": "up", "loss": "loss", "weight": "loss"}


def rebalance(classes: np.ndarray, balance: str | None, rng: np.random.Generator) -> np.ndarray:
    """Weights under which every class has the same total, or ones if `balance` is None."""
    counts = np.bincount(classes)
    if balance is None:
        return np.ones(len(classes))
    if balance == "loss":
        return counts.max() / counts[classes]
    if balance == "down":
        return (_ranks(classes, rng) < counts.min()).astype(float)
    extra = [
        rng.choice(np.flatnonzero(classes == each), counts.max() - count)
        for each, count in enumerate(counts)
    ]
    return 1.0 + np.bincount(np.concatenate(extra), minlength=len(classes))


def bootstrap(classes: np.ndarray, among: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A bootstrap sample of the rows marked in `among`, class by class so that none is lost."""
    groups = [np.flatnonzero(among & (classes == each)) for each in range(classes.max() + 1)]
    chosen = np.concatenate([rng.choice(group, len(group)) for group in groups])
    return np.bincount(chosen, minlength=len(classes)).astype(float)


def thin(
    classes: np.ndarray, weights: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` rows of a sample, and their weights, which average 1.

    The large classes give up rows first, and each class keeps its share of the weight.
    """
    rows = np.flatnonzero(weights)
    totals = np.bincount(classes, weights)
    if len(rows) > most:
        rows = rows[np.argsort(_ranks(classes[rows], rng), kind="stable")[:most]]
    kept = classes[rows]
    restored = weights[rows] * totals[kept] / np.bincount(kept, weights[rows])[kept]
    return rows, restored / restored.mean()


def folds(classes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A random fold for each row, with every class spread evenly."""
    return _ranks(classes, rng) % count


def _ranks(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's place in a shuffle of its own class."""
    shuffled = rng.permutation(len(classes))
    order = shuffled[np.argsort(classes[shuffled], kind="stable")]
    ranks = np.empty(len(classes), int)
    ranks[order] = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return ranks
