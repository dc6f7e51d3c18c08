"""A trained model: a fitted tree with the names that give it meaning."""

from dataclasses import dataclass
from functools import cached_property

from service.schema import Schema
from service.trees import Fit


@dataclass(frozen=True)
class Model:
    """Never changes once made, so processes may cache it by name and version."""

    name: str
    version: int
    schema: Schema
    fit: Fit

    @cached_property
    def required(self) -> frozenset[str]:
        """The features that the full tree tests. Prediction needs no others."""
        return frozenset(self.schema.features[index].name for index in self.fit.tree.tested)
