"""Grows trees on a table, or on parts of it: sets the kernel up, and finds it room."""

from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.trees import imputation
from service.trees.columns import Columns, empty_histogram, prepare, restrict
from service.trees.grower import USED, Sapling, Workspace, grow_some
from service.trees.impurity import measure_for
from service.trees.options import Options
from service.trees.partition import WAITING, Arena, Routes
from service.trees.records import Problem, Sample
from service.trees.search import Rules, empty_division
from service.trees.threads import Report, SameThread
from service.trees.tree import NODE, SPREAD, TEST, Flags, Tree

# Where rows differ in weight, an average one weighs 2 ** FRACTION_BITS.
FRACTION_BITS = 35
# The kernel comes up for air after looking at this many values: some tens of milliseconds.
BUDGET = 1 << 24


class Grower:
    """Several threads may call `grow` at once."""

    def __init__(self, problem: Problem, sample: Sample, options: Options, pool: Executor) -> None:
        self._problem, self._sample, self._options = problem, sample, options
        gaps = options.missing != "branch" and bool(np.isnan(sample.values).any())
        self._spreading = gaps and options.missing == "fractional"
        weights = sample.scaled_weights(problem.class_weights)
        shift = FRACTION_BITS if self._spreading or (weights != 1).any() else 0
        self._weights = np.maximum(np.rint(weights * (1 << shift)), 1).astype(np.int64)
        self._measure = measure_for(options.criterion == "gini", shift, len(sample))
        self._rules = _rules(options, shift, self._spreading, len(sample))
        # Imputed values differ from fold to fold, so those trees cannot share the sorting.
        refilled = gaps and not self._spreading
        self._columns = None if refilled else prepare(problem, sample.values, sample.labels, pool)
        self._most_categories = max(
            (
                int(np.fmax.reduce(sample.values[feature], initial=0)) + 1
                for feature in np.flatnonzero(problem.categorical)
            ),
            default=0,
        )

    def grow(self, rows: Flags, report: Report) -> Tree:
        """A tree on the flagged rows. `report` gets the part done, and may raise to stop."""
        problem, sample, missing = self._problem, self._sample, self._options.missing
        columns = self._columns
        if columns is None:
            values = imputation.filled(problem, sample, rows, missing == "impute_by_class")
            columns = prepare(problem, values, sample.labels, SameThread())
        tree = self._grow(restrict(columns, rows), rows, report)
        if missing == "fractional":
            tree.nodes["missing_branch"][tree.nodes["feature"] >= 0] = SPREAD
        elif missing != "branch":
            imputation.route_gaps(tree, imputation.typical_values(problem, sample.values, rows))
        return tree

    def _grow(self, columns: Columns, rows: Flags, report: Report) -> Tree:
        row_count, class_count = int(rows.sum()), self._problem.class_count
        work = self._workspace(columns)
        carried = self._weights[rows] if self._spreading else np.zeros(0, np.int64)
        arena = Arena(columns.lists, carried, np.empty(row_count, np.int64))

        # Most trees fit in this, and the arrays are lengthened for those that do not.
        size = len(work.division.ends) + min(row_count // 2, 1 << 20 >> class_count.bit_length())
        sapling = Sapling(
            np.zeros(size, NODE),
            np.zeros(size, TEST),
            np.zeros((size, class_count)),
            np.zeros(size, WAITING),
            np.zeros((32, len(columns.about))),
            np.array([(1, 0, 1)], USED),
        )
        sapling.nodes["parent"][0], sapling.waiting["end"][0] = -1, row_count
        used = sapling.used[0]
        while True:
            room = grow_some(columns, self._rules, self._measure, arena, work, sapling, BUDGET)
            if not used["waiting"]:
                break
            report(_part_done(sapling.waiting[: used["waiting"]], row_count))
            nodes, depth, positions = room
            needs = (nodes, nodes, nodes, nodes, depth, 0)
            sapling = Sapling._make(map(_with_room, sapling, needs))
            if positions > len(arena.spare):
                arena = Arena._make(_with_room(array, positions, axis=-1) for array in arena)
        return Tree(
            sapling.nodes[: used["nodes"]].copy(),
            sapling.tests[: used["tests"]].copy(),
            sapling.counts[: used["nodes"]].copy(),
            self._problem.costs,
        )

    def _workspace(self, columns: Columns) -> Workspace:
        class_count = self._problem.class_count
        division = empty_division(len(self._sample), self._most_categories, class_count)
        classes, counts, gaps = np.zeros((3, class_count), np.int64)
        gains, scores = np.zeros((2, len(columns.about)))
        by_branch = np.zeros((3, len(division.ends)), np.int64)
        return Workspace(
            weights=self._weights.copy() if self._spreading else self._weights,
            weighted=self._measure.shift > 0,
            classes=classes,
            counts=counts,
            gaps=gaps,
            gains=gains,
            scores=scores,
            histogram=empty_histogram(columns, class_count),
            division=division,
            routes=Routes(np.empty(len(self._sample), np.int32), *by_branch),
        )


def _rules(options: Options, shift: int, spreading: bool, row_count: int) -> Rules:
    by_ratio = options.criterion == "gain_ratio"
    min_leaf = min(options.min_leaf, row_count + 1) << shift
    return Rules(
        by_ratio=by_ratio,
        grouped=options.categorical_split == "grouped",
        intervals=options.numeric_split == "intervals",
        spread_gaps=spreading,
        # Less a millionth of a row, so that three rounded thirds make one.
        min_leaf=min_leaf - (1 << shift >> 20),
        max_depth=row_count if options.max_depth is None else min(options.max_depth, row_count),
        hedged=by_ratio and options.algorithm == "auto",
        split_without_gain=options.algorithm in ("auto", "cart"),
    )


def _part_done(waiting: NDArray[Any], row_count: int) -> float:
    """Takes the work left under a node to be n log n."""
    sizes = waiting["end"] - waiting["start"]
    return max(0.0, 1 - float((sizes * np.log1p(sizes)).sum() / (row_count * np.log1p(row_count))))


def _with_room(array: NDArray[Any], size: int, axis: int = 0) -> NDArray[Any]:
    if size < array.shape[axis]:
        return array
    shape = list(array.shape)
    shape[axis] = size * 3 // 2
    longer = np.zeros(shape, array.dtype)
    longer[tuple(map(slice, array.shape))] = array
    return longer
