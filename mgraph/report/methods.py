"""A methods paragraph that says what was done for this result, and nothing else."""

from collections import Counter
from collections.abc import Iterator

from mgraph.missingness.alternation import FEW_MISSING
from mgraph.missingness.strategies.confirmation import STRICTER
from mgraph.missingness.strategies.registry import STRATEGIES
from mgraph.report.cohorts import cohort_methods
from mgraph.report.sampling import design_methods
from mgraph.report.wording import counted, listed, percent
from mgraph.result.result import Result
from mgraph.search.boss import DEFAULT_RESTARTS

_CHAINED = "chained equations (van Buuren and Groothuis-Oudshoorn, 2011)"
_IMPUTERS = {
    "m-graph": f"chained equations and then, if any variable lacked over {FEW_MISSING:.0%} of its "
    "values, a Markov chain under the learned missingness graph, in turns with the search as in "
    "structural EM (Friedman, 1998)",
    "selection": "data augmentation (Tanner and Wong, 1987) or chained equations, guided by the "
    "missingness graph so that a cause of missingness may itself be incomplete",
    "mcmc": "data augmentation under a joint normal model (Tanner and Wong, 1987)",
    "em": "draws from joint normal models, fitted to Bayesian bootstraps by the EM algorithm "
    "(Dempster et al., 1977)",
    "chained": _CHAINED,
    "ordinal-tree": f"{_CHAINED}, with trees for any ordinal variables (Son and An, 2022)",
    "ordinal-logit": f"{_CHAINED}, with cumulative logits for any ordinal variables "
    "(Son and An, 2022)",
    "logistic": f"{_CHAINED}, with logistic models for any discrete variables (Kim et al., 2015)",
    "svm": f"{_CHAINED}, with support vector machines for any discrete variables "
    "(Kim et al., 2015)",
    "forest": f"{_CHAINED}, with random forests (Kim et al., 2015)",
}
_TESTS = {
    "fisherz": "Fisher's z test of partial correlation",
    "gsq": "the G² test",
    "chisq": "Pearson's χ² test",
    "mixed": "a likelihood-ratio test in a linear model, with dummies for nominal variables",
    "rcot": "a random-feature kernel test, adapted from RCoT (Strobl et al., 2019)",
    "kci": "the kernel conditional independence test (Zhang et al., 2011)",
    "oracle": "d-separation in a known graph",
}
_AUTOMATIC_TEST = (
    "the G² test where all of a test's variables were discrete and its table was not sparse, and "
    "otherwise Fisher's z test or, for a nominal variable, a linear likelihood-ratio test"
)
_COLLIDERS = {
    "max-p": "the separating set with the largest p-value (Ramsey, 2016)",
    "sepset": "the separating set that removed the edge",
    "conservative": "the conservative rule (Ramsey et al., 2006)",
    "majority": "the majority rule (Colombo and Maathuis, 2014)",
}
_CORRECTIONS = {
    "permc": "the permutation-based correction (PermC) of missing-value PC",
    "drw": "the density-ratio weighted correction (DRW) of missing-value PC",
    "mvpc": "the permutation-based or density-ratio weighted correction of missing-value PC",
}


def methods_paragraph(result: Result) -> str:
    """The data, the search, the missing values, the limits and the software, with citations."""
    parts = (
        _data,
        cohort_methods,
        _search,
        _knowledge,
        _missing_values,
        design_methods,
        _resampling,
        _limits,
        _software,
    )
    return " ".join(sentence for part in parts for sentence in part(result))


def incomplete_columns(result: Result) -> list:
    """List the incomplete columns that took part in the search."""
    return [name for name in result.missing_cells if name not in result.set_aside]


def _data(result: Result) -> Iterator[str]:
    kinds = Counter(kind for name, kind in result.kinds.items() if name not in result.set_aside)
    each = listed(f"{count} {kind}" for kind, count in sorted(kinds.items()))
    if len(kinds) == 1:
        each = f"all {next(iter(kinds))}"
    yield f"We analysed {counted(result.rows, 'row')} of {kinds.total()} variables ({each})."
    if result.set_aside:
        yield f"We set aside {counted(len(result.set_aside), 'further column')} as unusable."
    if incomplete := incomplete_columns(result):
        share = sum(map(result.missing_cells.__getitem__, incomplete)) / result.rows / kinds.total()
        yield (
            f"Values were missing in {counted(len(incomplete), 'variable')} "
            f"({percent(share)} of all cells)."
        )
    else:
        yield "The analysed variables had no missing values."


def _has_families(result: Result) -> bool:
    """Results that were saved before version 0.3 had linear scores."""
    return result.versions.get("mgraph", "0.1.").split(".")[:2] not in (["0", "1"], ["0", "2"])


def _search(result: Result) -> Iterator[str]:
    options = result.options
    if options["search"] == "boss":
        starts = counted(options["restarts"], "random start")
        # Unless the user gives their number, a dense graph gets fewer starts.
        is_at_most = result.partial or options["restarts"] == DEFAULT_RESTARTS
        yield (
            "We learned a completed partially directed acyclic graph by best order score search "
            f"(BOSS; Andrews et al., 2023), with a penalised {options['score']} likelihood score "
            f"and {'up to ' * is_at_most}{starts}."
        )
        if _has_families(result):
            yield from _default_model(result)
        return
    if options["search"] == "fci":
        yield (
            "We learned a partial ancestral graph, which allows for hidden common causes and "
            "selection, by the FCI algorithm (Spirtes et al., 2000) with an order-independent "
            "adjacency search (Colombo and Maathuis, 2014)."
        )
        rules = "the complete rules for ancestral graphs (Zhang, 2008)"
    else:
        yield (
            "We learned a completed partially directed acyclic graph by the PC algorithm (Spirtes "
            "et al., 2000) in its order-independent form (Colombo and Maathuis, 2014)."
        )
        rules = "Meek's rules (Meek, 1995)"
    test = _TESTS.get(_basic_test(options["test"]), f"the test “{options['test']}”")
    yield (
        f"Conditional independence was judged at level {options['alpha']:g} by "
        f"{_AUTOMATIC_TEST if _is_automatic(options['test']) else test}."
    )
    if "ranks and curves" in options["test"]:
        yield from _shapes(result)
    if options["max_depth"] is not None:
        yield f"Edges were tested given at most {counted(options['max_depth'], 'variable')}."
    yield f"Colliders were oriented by {_COLLIDERS[options['colliders']]}, and the rest by {rules}."


def _default_model(result: Result) -> Iterator[str]:
    kinds = {kind for name, kind in result.kinds.items() if name not in result.set_aside}
    if "continuous" in kinds:
        yield (
            "A skewed number was replaced by the normal scores of its ranks, unless its relations "
            "were straighter as it was. A number entered as a natural spline if another variable "
            "followed it in a curve, and otherwise as a line."
        )
    # Tables have no place for a cluster's effect, so they are not tried where clusters differ.
    has_tables = not any(note.code == "within-clusters" for note in result.notes)
    if kinds != {"continuous"} and has_tables and result.options["score"] != "multinomial":
        yield (
            "Any connected part of the graph that was wholly discrete was scored by contingency "
            "tables instead, if those fitted better."
        )
    yield from (note for note in result.notes if note.code == "rows-sampled")
    yield (
        "Edges that the observed rows did not confirm were removed by backward equivalence search "
        "(Chickering, 2002). An edge was left undirected if a graph that scored within one edge's "
        "penalty of the best reversed it."
    )


def _shapes(result: Result) -> Iterator[str]:
    counts = {note.code: len(note.columns) for note in result.notes}
    ranked, curved = (counts.get(code, 0) for code in ("tested-by-rank", "tested-with-curves"))
    yield (
        "Numbers that were skewed or had outliers were replaced by the normal scores of their "
        f"ranks ({counted(ranked, 'variable')}). Variables that a screen of all pairs showed in a "
        "curved relation entered as natural splines, or with a value for each level "
        f"({counted(curved, 'variable')})."
    )
    if curved:
        yield (
            "A test then took the best of the two lines and of each curve against the other line, "
            "with a weighted Šidák correction."
        )


def _basic_test(test: str) -> str:
    return "fisherz" if test == "auto (fisherz, with ranks and curves)" else test


def _is_automatic(test: str) -> bool:
    return "fisherz, gsq or mixed" in test


def _knowledge(result: Result) -> Iterator[str]:
    knowledge = result.knowledge
    counts = {
        "ordered tier": sum(map(bool, knowledge.tiers)),
        "required edge": len(set(knowledge.required)),
        "forbidden edge": len(set(knowledge.forbidden)),
        "exogenous variable": len(set(knowledge.exogenous)),
    }
    stated = [counted(count, noun) for noun, count in counts.items() if count]
    if pairs := set(map(frozenset, knowledge.no_edge)):
        stated.append(f"{counted(len(pairs), 'pair')} with no edge")
    if tiers := [group for group in knowledge.forbidden_within if len(group) > 1]:
        stated.append(f"{counted(len(tiers), 'tier')} with no edges inside")
    if stated:
        yield f"Background knowledge consisted of {listed(stated)}."


def _missing_values(result: Result) -> Iterator[str]:
    options, incomplete = result.options, incomplete_columns(result)
    if not incomplete:
        return
    strategy = options["missing"]
    yield (
        "We sought the causes of missingness by testing missingness indicators against the other "
        "variables (Tu et al., 2019), which gives a missingness graph (Mohan et al., 2013)."
    )
    if strategy == "listwise":
        yield "The search used only the complete rows (list-wise deletion)."
    elif strategy == "impute":
        yield from _imputation(result)
    elif strategy == "testwise" or strategy in _CORRECTIONS:
        yield "Each test used the rows complete in its own variables (test-wise deletion)."
    else:
        yield f"Missing values were handled by {STRATEGIES[strategy].title}."
    if strategy == "testwise" and options["search"] == "fci":
        yield (
            "Each independence was then checked on the complete rows (Strobl et al., 2018), at "
            f"level {options['alpha'] / STRICTER:g}"
            + (
                f"; they were too few to confirm {counted(len(result.unconfirmed), 'absent edge')}."
                if result.unconfirmed
                else "."
            )
        )
    if strategy in _CORRECTIONS and any(result.missingness_causes[name] for name in incomplete):
        yield (
            "Edges that deletion could have induced were tested again with "
            f"{_CORRECTIONS[strategy]} (Tu et al., 2019), which removed "
            f"{counted(len(result.removed), 'edge')}."
        )
    elif strategy in _CORRECTIONS:
        yield "No cause of missingness was found, so no correction was applied."


def _imputation(result: Result) -> Iterator[str]:
    options = result.options
    name = options["imputer"]
    method = _IMPUTERS.get(name.partition("(")[0])
    by = f"with the imputer “{name}”" + (f": {method}" if method else "")
    yield f"Missing values were imputed {options['m']} times {by}."
    if result.gates:
        yield "Values that were missing because a question did not apply were not used as evidence."
    if options["search"] == "boss":
        pooled = (
            "counts of up to five" if options["score"] == "multinomial" else "covariances of the"
        )
        yield (
            f"The score pooled the {pooled} imputations, with a penalty that grows with the "
            "information lost to missingness."
        )
        return
    rubin, d4 = "Rubin's rules (Rubin, 1987)", "the D4 statistic (Chan and Meng, 2022)"
    rule = rubin if _basic_test(options["test"]) == "fisherz" else d4
    has_curves = any(note.code == "tested-with-curves" for note in result.notes)
    if has_curves or _is_automatic(options["test"]):
        rule = f"{rubin} for Fisher's z and otherwise {d4}"
    yield f"Each test was pooled over the imputations (Witte et al., 2022), by {rule}."


def _resampling(result: Result) -> Iterator[str]:
    if result.stability is not None:
        imputing = ", imputation included," * ("imputer" in result.options)
        yield (
            f"We repeated the whole analysis{imputing} on random subsamples, drawn without "
            "replacement as in stability selection (Meinshausen and Bühlmann, 2010), and call an "
            "edge's stability the share of them in which its two variables were adjacent."
        )
        # The note has their number, their size and their imputations.
        yield from (note for note in result.notes if note.code == "resamples")


def _limits(result: Result) -> Iterator[str]:
    if result.untested:
        yield (
            f"{counted(len(result.untested), 'pair')} of variables could not be tested, and "
            "counted as neither adjacent nor separated."
        )
    if result.partial:
        yield "A limit on depth or time cut the analysis short, so the result is partial."


def _software(result: Result) -> Iterator[str]:
    versions = dict(result.versions)
    software = f"mgraph {versions.pop('mgraph', '(version not recorded)')}"
    if versions:
        software += f" ({', '.join(f'{name} {number}' for name, number in versions.items())})"
    yield f"The analysis used {software}, with random seed {result.options['seed']}."
