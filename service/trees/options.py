"""The learner's options: their values, the presets, and which go together."""

from dataclasses import dataclass
from typing import Literal

Algorithm = Literal["auto", "c4.5", "id3", "cart"]
Criterion = Literal["gain_ratio", "gain", "gini"]
CategoricalSplit = Literal["multiway", "grouped"]
NumericSplit = Literal["threshold", "intervals"]
Missing = Literal["branch", "fractional", "impute", "impute_by_class"]
Pruning = Literal["cost_complexity", "reduced_error", "pessimistic"]
Risk = Literal["error", "brier", "blend"]
SelectionMethod = Literal["cross_validation", "holdout", "none"]
Metric = Literal["error", "brier", "log_loss", "cost", "blend"]


@dataclass(frozen=True)
class Options:
    """Every option with its value. None marks one that is off or does not apply."""

    algorithm: Algorithm
    criterion: Criterion
    categorical_split: CategoricalSplit
    numeric_split: NumericSplit
    missing: Missing
    min_leaf: int
    max_depth: int | None
    pruning: Pruning
    risk: Risk | None
    confidence: float | None
    selection: SelectionMethod
    folds: int | None
    validation_fraction: float | None
    metric: Metric
    se_rule: float
    max_leaves: int | None
    seed: int
