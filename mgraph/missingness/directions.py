"""The DAG of a class under which to impute.

If y is the square of x plus noise, no regression of x on y shows it. If the noise is skewed, it is
independent of the cause and not of the effect (Shimizu et al., 2006). So although the answer claims
no direction there, the imputations need the right one.
"""

import numpy as np

from mgraph.families.nodes import Cells, Nodes
from mgraph.families.terms import Term, design, features, residuals
from mgraph.missingness.learning import Learned, Learner
from mgraph.search.boss import Boss
from mgraph.search.classes import as_matrix, pattern_of
from mgraph.stats.noise import Noise

FEWEST_ROWS = 100


def best_fitting(learner: Learner, draft: Learned, codes: np.ndarray) -> np.ndarray:
    """Turn the edges that the draft's class leaves open so that the families fit best."""
    assert draft.score is not None
    nodes, marks = learner.nodes, as_matrix(pattern_of(draft.arrows, learner.constraints))
    penalties = np.where(marks | marks.T | learner.constraints.required.T, 0, np.inf)
    is_smooth = np.array([scale.classes is None for scale in nodes.scales])
    for a, b in np.argwhere(np.triu(marks & marks.T) & is_smooth & is_smooth[:, None]).tolist():
        cells = nodes.where_observed([a, b], codes)
        if cells.count >= FEWEST_ROWS:
            given = np.flatnonzero(marks[:, a] & ~marks[a]).tolist()
            forward, backward = (
                _noise_gain(nodes, cause, given, cells)
                + _noise_gain(nodes, effect, [cause, *given], cells)
                for cause, effect in ((a, b), (b, a))
            )
            penalties[b, a], penalties[a, b] = np.maximum(
                [backward - forward, forward - backward], 0
            )
    score = draft.score._replace(responses=nodes.lines, penalties=np.ascontiguousarray(penalties))
    boss = Boss(score, learner.constraints, marks)
    place = np.argsort(boss.search(learner.order_of(draft.arrows), 3, learner.seed, 1.0).order)
    return np.where(draft.is_tabular, draft.arrows, (marks | marks.T) & (place[:, None] < place))


def _noise_gain(nodes: Nodes, child: int, parents: list[int], cells: Cells) -> float:
    """Twice the log-likelihood that the residuals' own law gains over the normal law."""
    matrix = design([Term.of(nodes.scales, j, nodes.scales[j].curve) for j in parents], cells)
    left = residuals(features(nodes.scales[child].basis[:1], cells[child]), matrix)[0]
    left /= left.std() + 1e-12
    if (noise := Noise.unless_normal(left)) is None:
        return 0.0
    return 2 * float(noise.log_density(left).sum()) + len(left) * (1 + np.log(2 * np.pi))
