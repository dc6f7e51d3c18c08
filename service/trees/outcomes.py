"""What a row that ends at a node is told: class probabilities, and a decision."""

import numpy as np
from numpy.typing import NDArray

from service.trees.compiling import inline, kernel

# Expected costs this close are equal, and the first class wins.
TIE = 1e-9
# The cost matrix that kernels take when every mistake costs 1.
NO_COSTS = np.zeros((0, 0))


@kernel
def shrunk_probabilities(
    parents: NDArray[np.int32], counts: NDArray[np.float64]
) -> NDArray[np.float64]:
    """A node counts its parent's probabilities as one more row."""
    probabilities = np.zeros_like(counts)
    for node, parent in enumerate(parents):
        own, prior = counts[node], probabilities[max(parent, 0)]
        strength = _prior_strength(own, prior) if parent >= 0 else 0.0
        weight = own.sum() + strength
        for label in range(len(own)):
            probabilities[node, label] = (own[label] + strength * prior[label]) / weight
    return probabilities


@inline
def _prior_strength(counts: NDArray[np.float64], prior: NDArray[np.float64]) -> float:
    """1, or less where a whole row would overturn a majority that leads by part of one."""
    majority, strength = counts.argmax(), 1.0
    for label in range(len(counts)):
        lead = counts[majority] - counts[label]
        if TIE < lead <= prior[label] - prior[majority]:
            strength = min(strength, lead)
    return strength


@kernel
def decide_all(probabilities: NDArray[np.float64], costs: NDArray[np.float64]) -> NDArray[np.int32]:
    decisions = np.empty(len(probabilities), np.int32)
    for row in range(len(probabilities)):
        decisions[row] = decide(probabilities[row], costs)
    return decisions


@inline
def decide(probabilities: NDArray[np.float64], costs: NDArray[np.float64]) -> int:
    least = np.inf
    for label in range(len(probabilities)):
        least = min(least, _expected_cost(probabilities, costs, label))
    for label in range(len(probabilities)):
        if _expected_cost(probabilities, costs, label) <= least + TIE:
            return label
    return 0


@inline
def _expected_cost(
    probabilities: NDArray[np.float64], costs: NDArray[np.float64], decision: int
) -> float:
    if len(costs) == 0:
        return 1.0 - probabilities[decision]  # type: ignore[no-any-return]
    cost = 0.0
    for actual in range(len(probabilities)):
        cost += probabilities[actual] * costs[actual, decision]
    return cost
