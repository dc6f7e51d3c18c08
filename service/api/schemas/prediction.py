"""What a prediction takes and gives."""

import marshal
from collections.abc import Iterable
from typing import Any

from marshmallow import fields

from service.api.options import LevelOptions, choice, flag, listing, number, text
from service.api.schemas.common import Answer, Fault, count, label, warnings
from service.api.schemas.tables import TableOptions

REMEMBERED_REQUESTS = 256
REMEMBERED_LENGTH = 32 << 10


def absent() -> fields.String:
    return choice(
        ("check", "missing"),
        "`missing` takes a feature that no record has for a gap, even if a key is spelt nearly "
        "like it. The default, `check`, refuses that.",
    )


class PredictionOptions(LevelOptions):
    """Clients repeat their options, and checking them costs more than predicting one row."""

    probabilities = flag("Also give each class's probability.")
    absent = absent()

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._valid: dict[bytes, dict[str, Any]] = {}

    def read(self, given: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        pairs = list(given)
        spelling = marshal.dumps(pairs, 2)  # The quickest exact key. It is never loaded.
        options = self._valid.get(spelling)
        if options is None:
            options = super().read(pairs)
            if len(self._valid) >= REMEMBERED_REQUESTS:
                self._valid.clear()
            if len(spelling) <= REMEMBERED_LENGTH:
                self._valid[spelling] = options
        return dict(options)


class PredictionRequest(PredictionOptions, TableOptions):
    explain = flag("Also give the conditions that each row passed.")
    id_column = text("A column to echo as `ids`.")
    on_error = choice(
        ("fail", "skip"),
        "`skip` answers null for a bad row and lists it under `errors`. The default is `fail`.",
    )


class PassedCondition(Answer):
    feature = text("As the training table spelt it.")
    op = text("`<=`, `>`, `between`, `=`, `in`, `missing` or `present`.")
    value = fields.Raw(allow_none=True, metadata={"description": "What the cell is compared to."})
    actual = label("The row's own cell.", allow_none=True)
    text = text("The condition in one line.")


class StoppedOn(Answer):
    feature = text("What the node tests.")
    actual = label("The row's own cell.", allow_none=True)


class WeightedPath(Answer):
    node = count("Where this part of the row ended.")
    weight = number("Its share of the row.")


class Explanation(Answer):
    optional = ("stopped_on", "paths")

    node = count("The node that decided.")
    support = number("How many training rows reached it.")
    stopped = choice(("leaf", "missing", "unseen"), "Why the row went no further.")
    conditions = listing(PassedCondition, "From the root down.")
    stopped_on = fields.Nested(StoppedOn)
    paths = listing(WeightedPath, "With `missing=fractional`: every end, heaviest first.")


class Predictions(Answer):
    """Each list has an entry a row, which is null for a row that was skipped."""

    optional = ("classes", "probabilities", "explanations", "ids", "errors")

    model = text("The model's name.")
    version = count("The version that answered.")
    prune_level = count("The level that answered.")
    predictions = listing(label("A class.", allow_none=True), "In the type they were trained with.")
    classes = listing(label("A class."), "The order of `probabilities`.")
    probabilities = listing(fields.List(fields.Float(), allow_none=True), "By row, then class.")
    explanations = listing(fields.Nested(Explanation, allow_none=True), "With `explain`.")
    ids = listing(label("As it was sent.", allow_none=True), "With `id_column`.")
    errors = listing(Fault, "With `on_error=skip`: one for each skipped row.")
    warnings = warnings()
