"""The learner's options: their values, the presets, and which go together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from service.errors import Invalid

Algorithm = Literal["auto", "c4.5", "id3", "cart"]
Criterion = Literal["gain_ratio", "gain", "gini"]
CategoricalSplit = Literal["multiway", "grouped"]
NumericSplit = Literal["threshold", "intervals"]
Missing = Literal["branch", "fractional", "impute", "impute_by_class"]
Pruning = Literal["cost_complexity", "reduced_error", "pessimistic"]
Risk = Literal["error", "brier", "blend"]
SelectionMethod = Literal["cross_validation", "holdout", "pessimistic", "none"]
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
    folds: int | None  # None under cross-validation: the table is large, so one fold of five does
    validation_fraction: float | None
    metric: Metric
    se_rule: float
    max_leaves: int | None
    seed: int


_COLUMNS = ("criterion", "categorical_split", "numeric_split", "missing", "min_leaf")
_PRESETS: dict[Algorithm, tuple[Any, ...]] = {
    "auto": ("gain_ratio", "grouped", "threshold", "branch", 1),
    "c4.5": ("gain_ratio", "multiway", "threshold", "fractional", 2),
    "id3": ("gain", "multiway", "intervals", "impute", 1),
    "cart": ("gini", "grouped", "threshold", "branch", 1),
}
# What pruning again cannot change.
GROWTH = ("algorithm", *_COLUMNS, "max_depth")

DEFAULT_CONFIDENCE = 0.25
DEFAULT_FOLDS = 5
DEFAULT_FRACTION = 0.2
AUTO_SE_RULE = 0.15
# Below this many rows, folds are mostly noise, and so are groupings of categories.
FEW_ROWS = 50
# From this many rows, one fold is enough for `auto`.
MANY_ROWS = 10_000
# `auto` deals a small table into folds several times, which steadies the choice of level: as often
# as takes it to this many values, within MOST_DEALS.
DEALT_VALUES = 200_000
MOST_DEALS = 4


def resolve_options(
    given: Mapping[str, Any],
    *,
    row_count: int,
    has_validation: bool = False,
    has_costs: bool = False,
    base: Options | None = None,
) -> Options:
    """Fills in what the user left out, and refuses options that do not go together.

    With `base`, the options are for pruning that version's tree again.
    """
    given = {name: value for name, value in given.items() if value is not None}
    growth = _growth(given, row_count, base)
    auto = growth["algorithm"] == "auto"
    pruning = _pruning(given, growth["algorithm"], base)
    selection = _selection(given, pruning, row_count, has_validation)
    if "confidence" in given and "pessimistic" not in (pruning, selection):
        raise _conflict(f"confidence belongs to pruning=pessimistic, not {pruning}")
    if "risk" in given and pruning != "cost_complexity":
        raise _conflict(f"risk belongs to pruning=cost_complexity, not {pruning}")

    fraction = given.get("validation_fraction")
    if selection == "holdout" and not has_validation:
        if base is not None:
            raise Invalid(
                "validation_rows_needed",
                "A grown tree has seen its training rows, so none of them can be held out. "
                "Send validation_rows or validation_dataset.",
            )
        fraction = fraction or DEFAULT_FRACTION
        check_fraction(fraction, row_count)
    elif fraction is not None:
        raise _conflict("validation_fraction cannot go with validation rows")

    risk = given.get("risk") or (base and base.risk) or ("blend" if auto else "error")
    risk = risk if pruning == "cost_complexity" else None
    slack = auto and risk == "blend" and selection == "cross_validation" and "metric" not in given
    defaults: dict[str, Any] = {
        "confidence": (base and base.confidence) or DEFAULT_CONFIDENCE,
        "folds": None if auto and row_count >= MANY_ROWS else DEFAULT_FOLDS,
        "metric": "cost" if has_costs else risk or "error",
        "se_rule": AUTO_SE_RULE if slack else 0.0,
    }
    chosen = defaults | given
    return Options(
        **growth,
        pruning=pruning,
        risk=risk,
        confidence=chosen["confidence"] if "pessimistic" in (pruning, selection) else None,
        selection=selection,
        folds=chosen["folds"] if selection == "cross_validation" else None,
        validation_fraction=fraction,
        metric=chosen["metric"],
        se_rule=float(chosen["se_rule"]),
        max_leaves=given.get("max_leaves"),
        seed=given.get("seed", base.seed if base else 0),
    )


def check_fraction(fraction: float, row_count: int) -> None:
    if not 1 <= row_count * fraction + 1e-9 < row_count:
        raise Invalid(
            "too_few_rows",
            f"validation_fraction={fraction} of {row_count} rows leaves one side empty. "
            "Send more rows, or another fraction.",
        )


def fold_plan(options: Options, row_count: int, feature_count: int) -> tuple[int, int]:
    """How many folds the rows are dealt into, and how many trees are grown on them."""
    if options.selection != "cross_validation" or row_count < 2:
        return 1, 0
    if options.folds is None:
        return DEFAULT_FOLDS, 1
    count = min(options.folds, row_count)
    deals = DEALT_VALUES // (row_count * feature_count or 1) if options.algorithm == "auto" else 1
    return count, count * max(1, min(deals, MOST_DEALS))


def _growth(given: Mapping[str, Any], row_count: int, base: Options | None) -> dict[str, Any]:
    if base is None:
        algorithm = given.get("algorithm", "auto")
        preset = dict(zip(_COLUMNS, _PRESETS[algorithm], strict=True))
        defaults = preset | {"algorithm": algorithm, "max_depth": None}
        if algorithm == "auto" and row_count < FEW_ROWS:
            defaults["categorical_split"] = "multiway"
        return {name: given.get(name, defaults[name]) for name in GROWTH}
    for name in GROWTH:
        if name in given and given[name] != getattr(base, name):
            raise Invalid(
                "tree_is_grown",
                f"{name} shapes the grown tree, so pruning cannot change it. Train a new version.",
            )
    return {name: getattr(base, name) for name in GROWTH}


def _pruning(given: Mapping[str, Any], algorithm: Algorithm, base: Options | None) -> Pruning:
    if "pruning" in given:
        named: Pruning = given["pruning"]
        return named
    if "risk" in given:
        return "cost_complexity"
    if "confidence" in given:
        return "pessimistic"
    if base is not None:
        return base.pruning
    return "pessimistic" if algorithm == "c4.5" else "cost_complexity"


def _selection(
    given: Mapping[str, Any], pruning: Pruning, row_count: int, has_validation: bool
) -> SelectionMethod:
    selection: SelectionMethod | None = given.get("selection")
    if has_validation or "validation_fraction" in given:
        if selection not in (None, "holdout") and (selection, pruning) != ("none", "reduced_error"):
            raise _conflict(f"a pruning set implies selection=holdout, not {selection}")
        selection = "holdout"
    elif pruning == "reduced_error":
        if selection not in (None, "holdout", "none"):
            raise _conflict(f"pruning=reduced_error implies selection=holdout, not {selection}")
        selection = "holdout"
    elif selection is None:
        estimated = "folds" in given or "metric" in given or "se_rule" in given
        if not estimated and pruning == "pessimistic":
            return "none"
        return "cross_validation" if estimated or row_count >= FEW_ROWS else "pessimistic"
    if "folds" in given and selection != "cross_validation":
        raise _conflict(f"folds belongs to selection=cross_validation, not {selection}")
    return selection


def _conflict(reason: str) -> Invalid:
    return Invalid("conflicting_options", f"These options conflict: {reason}. Leave one out.")
