"""Labels with many levels, such as sites, reduced to the few contrasts that matter.

A score costs the cube of a column's features. The other columns differ between the levels in only
a few ways, so those contrasts can stand for all the dummies, as in reduced-rank regression.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mgraph._runtime.deferred import sparse
from mgraph.table.scale import Scale

WIDE = 16
MOST_CONTRASTS = 16


def with_few_contrasts(scales: Sequence[Scale]) -> list[Scale]:
    """Turn the basis of each wide label so that its clear contrasts come first, and count alone."""
    wide = [j for j, scale in enumerate(scales) if scale.is_nominal and scale.line > WIDE]
    if not wide:
        return list(scales)
    # A missing cell has the code -1, which looks up the 0 at the end of the basis.
    blocks = [s.basis[: min(s.curve, WIDE if s.is_nominal else 2)].T[s.codes] for s in scales]
    owner = np.repeat(range(len(scales)), [block.shape[1] for block in blocks])
    features, reduced = np.hstack(blocks), list(scales)
    for j in wide:
        scale, rows = scales[j], np.flatnonzero(scales[j].codes >= 0)
        others = features[np.ix_(rows, owner != j)]
        variances, axes = np.linalg.eigh(others.T @ others / len(rows))
        whiten = axes[:, variances > 1e-6] / np.sqrt(variances[variances > 1e-6])
        places = scale.codes[rows], np.arange(len(rows))
        sums = (
            sparse.csr_array((np.ones(len(rows)), places), (scale.closed + 1, len(rows))) @ others
        )
        shared = scale.basis @ sums @ whiten / np.sqrt(len(rows))
        contrasts, strengths, _ = np.linalg.svd(shared)
        # Noise alone gives singular values up to about this (Marchenko and Pastur, 1967).
        count = int((strengths > np.sqrt(shared.shape).sum() + 0.5).sum())
        basis = contrasts.T @ scale.basis if count else scale.basis
        count = min(max(count, 1), MOST_CONTRASTS)
        reduced[j] = replace(scale, basis=basis, line=count, curve=count)
    return reduced
