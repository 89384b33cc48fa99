"""`logistic`, `svm` and `forest`: classifiers for unbalanced classes (Kim, Kang and Song, 2015).

Balancing moves a classifier's predicted prevalence. That is right for a cost-sensitive label and
wrong for an imputation, so labels come from the classifier as it is, and draws are recalibrated.
"""

import mgraph
from mgraph_classifier.balancing import BALANCES
from mgraph_classifier.donors import ForestDonors, ForestMean
from mgraph_classifier.forest import Trees
from mgraph_classifier.logistic import BootstrapLogit, Logit
from mgraph_classifier.models import Draws, Labels
from mgraph_classifier.svm import RadialSVM

__all__ = ["SVM", "Forest", "Logistic"]

FILLS = ("draw", "label")
MOST_LEVELS = 30


class _ClassifierImputer(mgraph.ChainedImputer):
    def __init__(self, balance: str | None = None, fill: str = "draw") -> None:
        mgraph.check_known("balance", [balance], BALANCES)
        mgraph.check_known("fill", [fill], FILLS)
        self.balance, self.fill = BALANCES[balance], fill
        self.proper = fill == "draw"

    def model_for(self, variable: mgraph.Variable) -> mgraph.ColumnModel | None:
        if variable.kind == "continuous":
            return None
        if len(variable.levels) > MOST_LEVELS:
            model = super().model_for(variable)
            variable.note(
                f"has {len(variable.levels)} levels, too many for a classifier, so its cells "
                f"were drawn by {type(model).__name__}."
            )
            return model
        return self._classifier_for(variable)

    def _classifier_for(self, variable: mgraph.Variable) -> mgraph.ColumnModel:
        raise NotImplementedError


class Logistic(_ClassifierImputer):
    """Multinomial logistic regression."""

    assumptions = "Missing at random; each discrete column's log odds are linear in the others."

    def _classifier_for(self, variable: mgraph.Variable) -> mgraph.ColumnModel:
        if self.fill == "label":
            return Labels(variable, Logit(), self.balance)
        # Recalibration refits every linear term, so it would undo a balanced logit exactly.
        if self.balance:
            variable.note(
                f"logistic draws are corrected to the true prior, which undoes "
                f"balance={self.balance!r}. It changes only fill='label'."
            )
        return BootstrapLogit()


class SVM(_ClassifierImputer):
    """A support vector machine with a radial kernel, tuned by cross-validation."""

    assumptions = "Missing at random; each discrete column's log odds are smooth in the others."

    def _classifier_for(self, variable: mgraph.Variable) -> mgraph.ColumnModel:
        model = Labels if self.fill == "label" else Draws
        return model(variable, RadialSVM(variable, for_labels=model is Labels), self.balance)


class Forest(_ClassifierImputer):
    """A random forest of `trees` trees, for columns of every kind."""

    assumptions = "Missing at random; relations may be curved, given enough rows to show it."

    def __init__(self, balance: str | None = None, fill: str = "draw", trees: int = 30) -> None:
        super().__init__(balance, fill)
        mgraph.check_whole("trees", trees, 1)
        self.trees = trees

    def model_for(self, variable: mgraph.Variable) -> mgraph.ColumnModel | None:
        if variable.kind != "continuous":
            return super().model_for(variable)
        trees = Trees(variable, self.trees)
        return ForestMean(trees) if self.fill == "label" else ForestDonors(trees)

    def _classifier_for(self, variable: mgraph.Variable) -> mgraph.ColumnModel:
        if self.fill == "draw":
            return Draws(variable, Trees(variable, self.trees), self.balance)
        # Fully grown trees label best, but class weights do nothing in their pure leaves.
        trees = Trees(variable, self.trees, fully_grown=self.balance is None)
        return Labels(variable, trees, self.balance)
