"""Hands a node's rows to its children, keeping every list sorted.

A node owns the same span of every list. The spans of waiting nodes form a stack, with the node
being split on top, and its children take its place, the first on top:

    | ... waiting ... |        node        |
    | ... waiting ... | child 1 |  child 0  |

So the children may need more room than their parent had, as they do when gaps are spread.
"""

from typing import NamedTuple

import numpy as np

from service.trees.compiling import step
from service.trees.entries import row_of
from service.trees.tree import SPREAD, Floats, Indices, Ints


class Arena(NamedTuple):
    lists: Ints  # [list, position]
    carried: Ints  # [position]: the weight of list 0's entry, where gaps are spread
    spare: Ints  # [position]: scratch


class Routes(NamedTuple):
    branches: Indices  # [row]: its branch, or SPREAD
    sizes: Ints  # [branch]: its entries, the spread ones included
    shares: Floats  # [branch]: its part of a spread row
    cursors: Ints  # [branch]: scratch


@step
def partition(arena: Arena, start: int, end: int, routes: Routes, carrying: bool) -> None:
    if carrying:
        _deal(arena.carried[start:], arena.lists[0, start:end], routes, arena.spare, True)
    two_way = len(routes.sizes) == 2 and routes.sizes[0] + routes.sizes[1] == end - start
    for slot in range(len(arena.lists)):
        words = arena.lists[slot, start:end]
        if two_way:
            _deal_in_two(words, routes.branches, arena.spare)
        else:
            _deal(arena.lists[slot, start:], words, routes, arena.spare, False)


@step
def _deal_in_two(words: Ints, branches: Indices, spare: Ints) -> None:
    """Writes each word to both sides and keeps one, since a branch here is a coin toss."""
    kept, moved = 0, 0
    for word in words:
        branch = branches[row_of(word)]
        words[np.uint64(kept)] = word
        spare[np.uint64(moved)] = word
        kept, moved = kept + branch, moved + 1 - branch
    _copy(spare[:moved], words[kept:])


@step
def _deal(items: Ints, words: Ints, routes: Routes, spare: Ints, are_weights: bool) -> None:
    """Sends each item where the word beside it goes."""
    cursors, size = routes.cursors, 0
    for branch in range(len(routes.sizes) - 1, -1, -1):
        cursors[branch] = size
        size += routes.sizes[branch]
    for position, word in enumerate(words):
        item, branch = items[position], routes.branches[row_of(word)]
        if branch != SPREAD:
            spare[cursors[branch]] = item
            cursors[branch] += 1
            continue
        for branch in range(len(routes.sizes)):
            share = max(1, round(item * routes.shares[branch])) if are_weights else item
            spare[cursors[branch]] = share
            cursors[branch] += 1
    _copy(spare[:size], items)


@step
def _copy(source: Ints, target: Ints) -> None:
    for position in range(len(source)):
        target[position] = source[position]
