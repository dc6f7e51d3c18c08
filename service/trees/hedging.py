"""How `auto` allows for the luck in a threshold.

The best of many cuts is partly an accident of the sample. So each cut gets a likelihood, which
falls with its shortfall from the best, times a prior, which is the number of the table's distinct
values that it skips (a cut through a wide empty stretch is the safer one). A feature is credited
with the average over its cuts instead of the peak, and the cut is made at the median.
"""

import math

from service.trees.compiling import inline, vectorised
from service.trees.search import Cuts

# A cut's likelihood falls by this many powers of two for each bit that it is short of the best,
SHARPNESS = 0.7
# and reaches zero at this many bits.
REACH = 18.0
# The median is taken over the cuts around the best that are short by no more bits than this, so
# that it cannot fall in the valley between two good cuts.
HILL = 5.0


@vectorised
def bits_of_luck(cuts: Cuts, count: int, lowest: float) -> float:
    """How far the average cut falls short of the best."""
    likelihood, prior = 0.0, 0.0
    for cut in range(count):
        likelihood += _posterior(cuts, cut, lowest)
        prior += cuts.widths[cut]
    return math.log2(prior / likelihood) / SHARPNESS


@inline
def median_cut(cuts: Cuts, count: int, best: int) -> int:
    lowest = cuts.impurities[best]
    if lowest < 1e-6:
        return best  # it parts the classes perfectly
    first, last = best, best
    while first > 0 and cuts.impurities[first - 1] - lowest <= HILL + 1e-6:
        first -= 1
    while last < count - 1 and cuts.impurities[last + 1] - lowest <= HILL + 1e-6:
        last += 1
    half = 0.0
    for cut in range(first, last + 1):
        half += _posterior(cuts, cut, lowest) * (0.5 - 1e-6)
    for cut in range(first, last):
        half -= _posterior(cuts, cut, lowest)
        if half <= 0:
            return cut
    return last


@inline
def _posterior(cuts: Cuts, cut: int, lowest: float) -> float:
    # Close to 2 ** (-SHARPNESS * shortfall), at a tenth of the cost.
    closeness = max(0.0, 1.0 - (cuts.impurities[cut] - lowest) * (1 / REACH))
    return cuts.widths[cut] * closeness**8  # type: ignore[no-any-return]
