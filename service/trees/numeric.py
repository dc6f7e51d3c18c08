"""Divides a number: at one threshold, or into intervals."""

import math

import numpy as np

from service.trees.compiling import inline, step
from service.trees.counts import subtract, total
from service.trees.entries import Entries, class_of, part, rank_of, tally, weight_of
from service.trees.hedging import bits_of_luck, is_clean, median_cut
from service.trees.impurity import Measure, from_terms, in_rows, term
from service.trees.search import MAX_INTERVALS, Division, Found, Search
from service.trees.tree import Ints

# The most rows that the gain ratio demands on each side of a threshold, beyond `min_leaf`.
MARGIN = 25
HEDGED_MARGIN = 5


@step
def find_threshold(entries: Entries, search: Search, division: Division) -> Found:
    rules, classes, known = search.rules, search.classes, division.known
    least = rules.min_leaf
    if rules.by_ratio:
        # C4.5 keeps cuts away from the ends, where a tiny branch would flatter the ratio.
        tenth = math.ceil(total(known, classes) / (10 * len(known)))
        cap = HEDGED_MARGIN if rules.hedged else MARGIN
        least = max(least, min(cap << search.measure.shift, tenth))
    best, count = _best_cut(entries, known, least, search, division)
    if count == 0:
        return Found(0, 0, 0.0)

    cuts = division.cuts
    _cut_at(cuts.positions[best], entries, search, division)
    if count == 1 or not rules.by_ratio:
        return Found(2, 2, 0.0)
    if not rules.hedged:
        return Found(2, 2, math.log2(count))
    if search.final and not is_clean(division.table, search):
        _cut_at(cuts.positions[median_cut(cuts, count, best)], entries, search, division)
    return Found(2, 2, bits_of_luck(cuts, count, cuts.impurities[best]))


@inline
def _cut_at(cut: int, entries: Entries, search: Search, division: Division) -> None:
    size, table = len(entries.words), division.table
    shorter = 1 if cut > size - cut else 0
    counted = part(entries, cut, size) if shorter else part(entries, 0, cut)
    tally(counted, table[shorter], search.classes)
    subtract(division.known, table[shorter], table[1 - shorter], search.classes)
    division.ends[0], division.ends[1] = cut, size
    division.branches[0], division.branches[1] = 0, 1


@step
def find_intervals(entries: Entries, search: Search, division: Division) -> Found:
    """Cuts each range at its best point for as long as Fayyad and Irani's MDL rule allows."""
    classes, ends, table = search.classes, division.ends, division.table
    # `ends` holds the finished ranges from the front, and a stack of open ones from the back.
    count, start, top = 0, 0, MAX_INTERVALS - 1
    ends[top] = len(entries.words)
    while top < MAX_INTERVALS:
        end = ends[top]
        span, whole, below = part(entries, start, end), table[count], table[count + 1]
        tally(span, whole, classes)
        best, candidates = _best_cut(span, whole, search.rules.min_leaf, search, division)
        if candidates > 0 and count < top:
            cut = division.cuts.positions[best]
            tally(part(span, 0, cut), below, classes)
            subtract(whole, below, division.left, classes)
            if _pays_for_itself(whole, below, division.left, search):
                top -= 1
                ends[top] = start + cut
                continue
        ends[count], division.branches[count] = end, count
        count, start, top = count + 1, end, top + 1
    return Found(count, count, 0.0)


@step
def _pays_for_itself(whole: Ints, below: Ints, above: Ints, search: Search) -> bool:
    rows, entropy, kinds = _describe(whole, search)
    rows_below, entropy_below, kinds_below = _describe(below, search)
    rows_above, entropy_above, kinds_above = _describe(above, search)
    gain = rows * entropy - rows_below * entropy_below - rows_above * entropy_above
    # log2(3 ** kinds - 2), in a form that cannot overflow.
    labelling = kinds * math.log2(3.0) + math.log2(1 - 2 * 3.0**-kinds)
    saved = kinds * entropy - kinds_below * entropy_below - kinds_above * entropy_above
    return gain > max(math.log2(rows - 1) + labelling - saved, search.tolerance)


@step
def _describe(counts: Ints, search: Search) -> tuple[float, float, int]:
    """The number of rows, their entropy (whatever the criterion), and their number of classes."""
    rows, terms, kinds = 0.0, 0.0, 0
    for label in search.classes:
        if counts[label] > 0:
            count = in_rows(search.measure, counts[label])
            rows, terms, kinds = rows + count, terms + count * math.log2(count), kinds + 1
    return rows, math.log2(rows) - terms / rows, kinds


@step
def _best_cut(
    entries: Entries, counts: Ints, least: int, search: Search, division: Division
) -> tuple[int, int]:
    """Lists the cuts that leave `least` on each side. Returns the first best, and their number."""
    measure = search.measure
    if entries.weighted or measure.gini:
        return _scan(entries, counts, least, measure, search, division)
    # The same call with constants, which the compiler strips down for the commonest case.
    plain = Entries(entries.words, entries.weights, False)
    return _scan(plain, counts, least, Measure(False, 0, measure.terms), search, division)


@inline
def _scan(
    entries: Entries, counts: Ints, least: int, measure: Measure, search: Search, division: Division
) -> tuple[int, int]:
    words, left, terms, cuts = entries.words, division.left, division.terms, division.cuts
    below, above, terms_below, terms_above = 0, 0, 0.0, 0.0
    for label in search.classes:
        left[label] = 0
        terms[label] = term(measure, counts[label])
        above += counts[label]
        terms_above += terms[label]

    best, lowest, candidates = 0, math.inf, 0
    for index in range(len(words) - 1):
        word = words[index]
        label, weight = class_of(word), weight_of(entries, word)
        below, above = below + weight, above - weight
        if above < least:
            break
        before = left[label]
        left[label] = before + weight
        rest = term(measure, counts[label] - before - weight)
        terms_below += term(measure, before + weight) - term(measure, before)
        terms_above += rest - terms[label]
        terms[label] = rest
        width = rank_of(words[index + 1]) - rank_of(word)
        if width and below >= least:
            after = from_terms(measure, below, terms_below) + from_terms(
                measure, above, terms_above
            )
            cut = np.uint64(candidates)
            cuts.positions[cut], cuts.impurities[cut], cuts.widths[cut] = index + 1, after, width
            if after < lowest:
                best, lowest = candidates, after - search.tolerance
            candidates += 1
    return best, candidates


@step
def threshold_between(low: float, high: float) -> float:
    """A finite t with low <= t < high: the midpoint, less its binary rounding dust."""
    middle = low / 2 + high / 2
    digits = 14 - math.floor(math.log10(max(abs(low), abs(high))))
    if 0 <= digits <= 22:  # where a power of ten is exact
        scale = math.pow(10.0, float(digits))
        tidy = round(middle * scale) / scale
        if low < tidy < high:
            return tidy
    return middle if low <= middle < high else low
