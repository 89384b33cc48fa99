"""Limited-memory BFGS (Nocedal, 1980), for a convex loss that curves about equally everywhere.

Chained equations refit thousands of small models from a near start, in a few steps each. SciPy's
optimiser takes longer to set up than those steps take.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

MEMORY, MOST_STEPS, MOST_HALVINGS = 10, 100, 20


def minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray, tolerance: float
) -> np.ndarray:
    """Descend until no slope exceeds `tolerance`. `loss` gives its value and its gradient."""
    value, gradient = loss(point)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=MEMORY)
    for _ in range(MOST_STEPS):
        if np.abs(gradient).max() <= tolerance:
            break
        step = -_solved(history, gradient)
        for _ in range(MOST_HALVINGS):
            new_value, new_gradient = loss(point + step)
            # A convex loss that still slopes down has fallen, whatever rounding makes of its value.
            if new_value < value or new_gradient @ step <= 0:
                break
            step /= 2
        else:
            break
        change = new_gradient - gradient
        if (curvature := step @ change) > 0:
            history.append((step, change, curvature))
        point, value, gradient = point + step, new_value, new_gradient
    return point


def _solved(
    history: deque[tuple[np.ndarray, np.ndarray, float]], gradient: np.ndarray
) -> np.ndarray:
    """The gradient times the inverse Hessian that the last steps suggest."""
    direction, shares = gradient.copy(), []
    for step, change, curvature in reversed(history):
        shares.append(step @ direction / curvature)
        direction -= shares[-1] * change
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / (change @ change)
    for step, change, curvature in history:
        direction += (shares.pop() - change @ direction / curvature) * step
    return direction
