"""The whole job: grow a tree, work out its prune sequence, and select a level."""

import dataclasses
import itertools
from concurrent.futures import Future
from functools import partial

import numpy as np

from service.errors import Invalid
from service.trees import folds
from service.trees.entries import MAX_CLASSES, MAX_ROWS
from service.trees.growth import Grower
from service.trees.losses import level_losses
from service.trees.options import Options, check_fraction, fold_plan
from service.trees.pruning import depth_by_level, leaves_by_level, sum_over_leaves
from service.trees.records import Fit, Levels, Problem, Sample
from service.trees.risks import mistakes, sequence
from service.trees.selection import (
    Estimate,
    Trial,
    levels_within,
    matching_levels,
    pool_trials,
    select,
    try_out,
)
from service.trees.threads import Report, pool_for, run_all
from service.trees.tree import Flags, Floats, Ints, Tree


def fit(
    problem: Problem,
    sample: Sample,
    options: Options,
    validation: Sample | None = None,
    progress: Report | None = None,
) -> Fit:
    """`progress` is called from this thread with the part done, and may raise to stop the work."""
    sample = _trainable(problem, sample)
    if options.validation_fraction is not None:
        sample, validation = _hold_out(problem, sample, options.validation_fraction, options.seed)
    fitted = _Job(problem, options, sample, validation).run(None, progress)
    return dataclasses.replace(fitted, held_out=options.validation_fraction)


def prune_again(
    problem: Problem,
    fitted: Fit,
    options: Options,
    training: Sample | None,
    validation: Sample | None,
    progress: Report | None = None,
) -> Fit:
    """The same grown tree with a new sequence. Only cross-validation needs `training`."""
    if fitted.held_out is not None and options.seed != fitted.options.seed:
        raise Invalid("tree_is_grown", "seed chose this tree's rows, so pruning cannot change it.")
    problem = dataclasses.replace(problem, class_weights=fitted.class_weights)
    if training is not None:
        training = _trainable(problem, training)
        if fitted.held_out is not None:
            training, _ = _hold_out(problem, training, fitted.held_out, fitted.options.seed)
    elif options.selection == "cross_validation":
        raise Invalid(
            "training_data_needed",
            "Cross-validation needs the rows that the tree was grown on, and they are gone. "
            "Send validation rows, or choose selection=none.",
        )
    tree = dataclasses.replace(fitted.tree, costs=problem.costs)
    again = _Job(problem, options, training, validation).run(tree, progress)
    return dataclasses.replace(again, held_out=fitted.held_out)


@dataclasses.dataclass(frozen=True)
class _Pruned:
    tree: Tree
    alphas: Floats
    train_error: Floats | None = None
    trial: Trial | None = None


class _Job:
    def __init__(
        self, problem: Problem, options: Options, sample: Sample | None, validation: Sample | None
    ) -> None:
        self.problem, self.options, self.sample = problem, options, sample
        self.validation = None if validation is None else validation.weighed("validation")

    def run(self, grown: Tree | None, progress: Report | None) -> Fit:
        with pool_for(0 if self.sample is None else self.sample.values.size) as pool:
            fold_count, fold_trees = self._plan()
            if trees := fold_trees + (grown is None):
                assert self.sample is not None
                self._grower = Grower(self.problem, self.sample, self.options, pool, trees)
            # The served tree need not wait for the rows to be dealt.
            dealt = pool.submit(self._deal, fold_count, fold_trees)
            tasks = [partial(self._served, grown)]
            tasks += [partial(self._fold, dealt, index) for index in range(fold_trees)]
            served, *others = run_all(pool, tasks, progress)

        trials = [
            (other.trial, _stand_ins(served, other, alone=len(others) == 1))
            for other in others
            if other.trial is not None
        ]
        if served.trial is not None:
            trials = [(served.trial, np.arange(len(served.alphas)))]
        repeats = max(1, fold_trees / fold_count)
        return self._finish(served, pool_trials(trials, repeats) if trials else None)

    def _plan(self) -> tuple[int, int]:
        """How many folds a deal has, and how many folds' trees are grown."""
        sample = self.sample
        if self.options.selection != "cross_validation" or sample is None or len(sample) < 2:
            return 1, 0
        return fold_plan(self.options, len(sample), len(sample.values))

    def _deal(self, fold_count: int, trees: int) -> list[Flags]:
        """The rows that each fold's tree is tested on."""
        if self.sample is None:
            return []
        dealt = folds.folds(self.problem, self.sample, fold_count, self.options.seed)
        return list(itertools.islice(dealt, trees))

    def _served(self, tree: Tree | None, report: Report) -> _Pruned:
        options, class_weights = self.options, self.problem.class_weights
        if tree is None:
            assert self.sample is not None
            tree = self._grower.grow(np.ones(len(self.sample), bool), report)
        tree, alphas = sequence(tree, options, self.validation, class_weights)
        trial = None
        if self.validation is not None:
            trial = try_out(tree, self.validation, options.metric, class_weights)
        return _Pruned(tree, alphas, self._train_error(tree), trial)

    def _fold(self, dealt: Future[list[Flags]], index: int, report: Report) -> _Pruned:
        assert self.sample is not None
        tested, class_weights = dealt.result()[index], self.problem.class_weights
        tree, alphas = sequence(self._grower.grow(~tested, report), self.options, None, None)
        rows = self.sample.take(np.flatnonzero(tested))
        return _Pruned(tree, alphas, trial=try_out(tree, rows, self.options.metric, class_weights))

    def _train_error(self, tree: Tree) -> Floats:
        """That of prediction. Unless rows took other paths in growth, the counts tell it."""
        sample, class_weights = self.sample, self.problem.class_weights
        other_paths = self.options.missing in ("fractional", "impute_by_class")
        if sample is None and other_paths:
            return np.full(tree.level_count, np.nan)
        if sample is not None and (other_paths or class_weights is not None):
            weights = sample.scaled_weights()
            errors, weight = level_losses(tree, sample, weights).error, float(weights.sum())
        else:
            counts = tree.counts if class_weights is None else tree.counts / class_weights
            errors, weight = sum_over_leaves(tree, mistakes(tree, counts)), float(counts[0].sum())
        return np.clip(errors / weight, 0, 1)

    def _finish(self, served: _Pruned, estimate: Estimate | None) -> Fit:
        tree, unknown = served.tree, np.full(len(served.alphas), np.nan)
        assert served.train_error is not None
        levels = Levels(
            alpha=served.alphas,
            leaves=leaves_by_level(tree),
            depth=depth_by_level(tree),
            train_error=served.train_error,
            validation_error=unknown if estimate is None else estimate.error,
            validation_loss=unknown if estimate is None else estimate.loss,
        )
        selection = select(tree, levels.alpha, levels.leaves, estimate, self.options)
        return Fit(tree, levels, selection, self.options, self.problem.class_weights)


def _stand_ins(served: _Pruned, fold: _Pruned, alone: bool) -> Ints:
    """[level]: the level of the fold's tree that is judged in its place."""
    levels = matching_levels(served.alphas, fold.alphas)
    if not alone:
        return levels
    # Where real splits have nearly equal alphas, one fold may by chance keep a split that the level
    # has lost, and no other fold would show the loss.
    within = levels_within(leaves_by_level(served.tree), leaves_by_level(fold.tree))
    return np.maximum(levels, within)


def _trainable(problem: Problem, sample: Sample) -> Sample:
    """Refuses whatever would take a kernel out of bounds."""
    sample = sample.weighed("training")
    if len(sample) > MAX_ROWS or problem.class_count > MAX_CLASSES:
        raise Invalid(
            "table_too_large",
            f"A tree takes at most {MAX_ROWS:,} rows and {MAX_CLASSES:,} classes.",
        )
    if sample.values.shape != (len(problem.names), len(sample)):
        raise ValueError(f"The values have the shape {sample.values.shape}.")
    if sample.labels.min() < 0 or sample.labels.max() >= problem.class_count:
        raise ValueError("A training label is not one of the classes.")
    return sample


def _hold_out(
    problem: Problem, sample: Sample, fraction: float, seed: int
) -> tuple[Sample, Sample]:
    check_fraction(fraction, len(sample))
    held = folds.held_out(problem, sample, fraction, seed)
    return sample.take(np.flatnonzero(~held)), sample.take(np.flatnonzero(held))
