"""Everything that the service keeps, in SQLite or PostgreSQL. Start at `Store`."""

from models_store.errors import (
    KeyReused,
    Missing,
    QueueFull,
    StoreError,
    StoreFull,
    StoreTooNew,
    StoreUnavailable,
    WrongState,
)
from models_store.records import (
    Alias,
    AliasMove,
    ApiKey,
    Dataset,
    Idempotency,
    Job,
    ModelSummary,
    NewDataset,
    Page,
    Resolved,
    StoredTree,
    Trained,
    Version,
)
from models_store.store import Store

__all__ = [
    "Alias",
    "AliasMove",
    "ApiKey",
    "Dataset",
    "Idempotency",
    "Job",
    "KeyReused",
    "Missing",
    "ModelSummary",
    "NewDataset",
    "Page",
    "QueueFull",
    "Resolved",
    "Store",
    "StoreError",
    "StoreFull",
    "StoreTooNew",
    "StoreUnavailable",
    "StoredTree",
    "Trained",
    "Version",
    "WrongState",
]
