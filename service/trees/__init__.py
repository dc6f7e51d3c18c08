"""The learner: arrays in, arrays out."""

from service.trees.options import Options
from service.trees.records import Fit, Levels, Problem, Sample, Selection
from service.trees.tree import SPREAD, STOP, Tree

__all__ = ["SPREAD", "STOP", "Fit", "Levels", "Options", "Problem", "Sample", "Selection", "Tree"]
