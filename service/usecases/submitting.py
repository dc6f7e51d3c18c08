"""The web side of a job: checks its request, commits it, and waits a while for the version."""

from collections.abc import Callable
from contextlib import suppress

from models_store import Idempotency, Missing, NewDataset, Version
from service import tables
from service.errors import Conflict, Fault, Invalid, Refusal
from service.schema import Schema
from service.usecases import datasets, documents, training
from service.usecases.context import Context
from service.usecases.datasets import Source, table_of
from service.usecases.documents import Document
from service.usecases.training import Request

DEFAULT_WAIT = 20.0


def train(
    context: Context,
    request: Request,
    source: Source,
    validation: Source | None,
    once: Idempotency | None,
) -> Document:
    if earlier := context.store.versions.recall(once):
        return documents.version_document(_wait(context, earlier, request))
    _refuse_same_rows(source, validation)

    dataset: NewDataset | str
    pruning_set: NewDataset | str | None
    if isinstance(source, str) and not isinstance(validation, tables.Table):
        # The trainer is about to read these rows, so reading them here too would only delay it.
        dataset, pruning_set, checked = source, validation, False
        stored = context.store.datasets.get(source)
        names = [column["name"] for column in stored.description["columns"]]
        tables.check_columns(names, **training.column_roles(request))
        options = training.learner_options(request, stored.row_count, validation is not None)
    else:
        typed = None if isinstance(source, str) else _typed(context, source, request)
        table = typed.table if typed else table_of(context, source)
        task = training.training_task(
            context, request, table, None if validation is None else table_of(context, validation)
        )
        dataset = datasets.storable(typed) if typed else str(source)
        pruning_set, checked = _storable(context, validation, task.schema), True
        options = task.options

    version = context.store.versions.queue(
        request["name"],
        request=dict(request),
        options=documents.all_options(options, request),
        summary={"target": request["target"]},
        max_queued=context.settings.max_queued_jobs,
        dataset=dataset,
        validation=pruning_set,
        once=once,
    )
    check = None if checked else lambda: training.stored_task(context, version, request)
    return _outcome(context, version, request, check)


def prune(
    context: Context,
    reference: str,
    request: Request,
    validation: Source | None,
    once: Idempotency | None,
) -> Document:
    if earlier := context.store.versions.recall(once):
        return documents.version_document(_wait(context, earlier, request))
    if "validation_fraction" in request:
        raise Invalid(
            "validation_rows_needed",
            "The tree has seen its training rows, so `validation_fraction` cannot hold any out. "
            "Send `validation_rows` or `validation_dataset`.",
        )
    model = context.models.resolve(reference).model
    parent = context.store.versions.get(model.name, model.version)
    _refuse_same_rows(parent.dataset_id, validation)
    kept = {name: parent.options[name] for name in (*documents.SAMPLE_OPTIONS, "costs")}
    request = kept | dict(request)
    table = None if validation is None else table_of(context, validation)
    task = training.pruning_task(model, request, table)
    if task.options.selection == "cross_validation":
        _require_training_rows(context, parent)
    version = context.store.versions.queue(
        parent.name,
        request=request,
        options=documents.all_options(task.options, request),
        summary={"target": model.schema.target},
        max_queued=context.settings.max_queued_jobs,
        validation=_storable(context, validation, model.schema),
        parent=parent,
        once=once,
    )
    return _outcome(context, version, request)


def _outcome(
    context: Context, version: Version, request: Request, check: Callable[[], object] | None = None
) -> Document:
    """Runs the job. If its data is refused before the client is answered, nothing is left of it.

    `check` is for rows that only a trainer would have read, in case none has by then.
    """
    context.enqueue(version)
    version = _wait(context, version, request)
    try:
        if (failure := version.failure) and failure["refused"]:
            faults = [Fault(**fault) for fault in failure["errors"]]
            raise Invalid(failure["code"], failure["detail"], faults)
        if check and version.progress == 0:
            check()
    except Refusal:
        context.store.versions.discard(version)
        raise
    return documents.version_document(version)


def _wait(context: Context, version: Version, request: Request) -> Version:
    try:
        return context.store.versions.wait(version, request.get("wait", DEFAULT_WAIT))
    except Missing:
        raise Conflict(
            "cancelled", f"{version.name}:{version.number} was deleted before it was ready."
        ) from None


def _typed(context: Context, table: tables.Table, request: Request) -> tables.Dataset:
    return tables.infer(
        table,
        context.settings,
        request.get("types"),
        target=request["target"],
        features=request.get("features"),
        ignore=request.get("ignore", ()),
    )


def _storable(context: Context, source: Source | None, schema: Schema) -> NewDataset | str | None:
    if not isinstance(source, tables.Table):
        return source
    return datasets.storable(tables.conform(source, context.settings, schema))


def _refuse_same_rows(source: Source | None, validation: Source | None) -> None:
    if isinstance(validation, str) and validation == source:
        raise Invalid(
            "validation_is_training_data",
            f"Dataset {validation} grows this tree, so it would favour the unpruned one. "
            "Validate on other rows, or choose selection=cross_validation.",
        )


def _require_training_rows(context: Context, parent: Version) -> None:
    if parent.dataset_id is not None:
        with suppress(Missing):
            context.store.datasets.get(parent.dataset_id)
            return
    reason = "their dataset was deleted" if parent.dataset_id else "it was imported without them"
    raise Invalid(
        "training_data_needed",
        f"Cross-validation needs the rows that {parent.name}:{parent.number} was trained on, and "
        f"{reason}. Send `validation_rows` or `validation_dataset`, or choose selection=none.",
    )
