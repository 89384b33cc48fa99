"""Data augmentation (Tanner and Wong, 1987): draw the missing cells, then the parameters."""

import math
from collections.abc import Callable, Iterator

import numpy as np

import mgraph
from mgraph_gaussian.conditional import Parameters
from mgraph_gaussian.em import fit_em
from mgraph_gaussian.model import OVERSHOOT, NormalModel, check_ridge

CHAINS = 2
LEAST_SWEEPS, EM_STEPS = 20, 32
USUAL_THINNING, MOST_THINNING = 9, 27
"""A slow chain gets half the sweeps between tables that its rate asks for, within these bounds."""
AUTOCORRELATION = 0.15
"""Tables are taken far enough apart that no parameter's autocorrelation should exceed this."""
WORST_R_HAT = 1.3
"""The largest of many R-hats from twenty independent draws comes close to this by chance."""

Sweep = Callable[[np.ndarray, Parameters], None]


class MCMC:
    """Data augmentation from the EM fit. The slower EM converges, the larger the default `thin`."""

    kinds: tuple[str, ...] = ("continuous",)
    assumptions = "Missing at random; jointly normal."
    proper = True
    wants_mgraph = False

    def __init__(
        self, ridge: float | None = None, thin: int | None = None, burn_in: int | None = None
    ) -> None:
        check_ridge(ridge)
        for option, value in [("thin", thin), ("burn_in", burn_in)]:
            if value is not None:
                mgraph.check_whole(option, value, 1)
        self.ridge, self.thin, self.burn_in = ridge, thin, burn_in

    def sweep_for(
        self, model: NormalModel, learned: mgraph.MGraph | None, rng: np.random.Generator
    ) -> Sweep:
        """How one chain redraws the missing cells in place. A subclass may override this."""
        return lambda features, parameters: model.holes.draw(features, parameters, rng)

    def draw(
        self,
        table: mgraph.IncompleteTable,
        m: int,
        rng: np.random.Generator,
        learned: mgraph.MGraph | None = None,
    ) -> Iterator[np.ndarray]:
        model = NormalModel(table, self.ridge)
        fit = fit_em(model, max_iterations=EM_STEPS)
        rate = 1 - (1 + OVERSHOOT) * (1 - fit.rate)
        needed = math.ceil(math.log(AUTOCORRELATION) / math.log(max(rate, 0.5)))
        thin = self.thin or min(needed, max(USUAL_THINNING, needed // 2), MOST_THINNING)
        burn_in = self.burn_in or max(3 * thin, LEAST_SWEEPS)
        traces: list[list[np.ndarray]] = [[] for _ in range(CHAINS)]

        def chain(stream: np.random.Generator, trace: list[np.ndarray]) -> Iterator[np.ndarray]:
            features, parameters, sweeps = model.start.copy(), fit.parameters, burn_in
            sweep = self.sweep_for(model, learned, stream)
            while True:
                for _ in range(sweeps):
                    sweep(features, parameters)
                    parameters = model.draw_parameters(features, parameters, stream)
                    trace.append(_monitored(parameters))
                    if mgraph.should_hurry():
                        break
                yield model.completed(features)
                sweeps = thin

        yield from mgraph.interleave([*map(chain, rng.spawn(CHAINS), traces)], m)
        kept = [trace[burn_in // 2 :] for trace in traces if trace]
        if (length := min(map(len, kept))) >= LEAST_SWEEPS:
            worst = r_hat(np.array([trace[:length] for trace in kept])).max()
            text = f"MCMC took a table every {thin} sweeps. The largest R-hat is {worst:.2f}."
            if worst > WORST_R_HAT:
                text += " The chains have not mixed: raise `thin`."
                text = mgraph.Note("not-mixed", text, severity="warning", r_hat=float(worst))
            table.note(text)
        else:
            table.note(f"MCMC ran {burn_in} sweeps before its first table: too few for an R-hat.")


def _monitored(parameters: Parameters) -> np.ndarray:
    """Each column's mean, and its variance given the rest."""
    return np.concatenate([parameters.mean, -np.log(parameters.precision.diagonal())])


def r_hat(traces: np.ndarray) -> np.ndarray:
    """Gelman and Rubin's split R-hat, for an array of chains by sweeps by parameters."""
    half = traces.shape[1] // 2
    halves = np.concatenate([traces[:, :half], traces[:, half : 2 * half]])
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    return np.sqrt((half - 1) / half + halves.mean(axis=1).var(axis=0, ddof=1) / within)
