"""What every use case is handed: one for each process."""

from collections.abc import Callable
from dataclasses import dataclass

from models_store import Store, Version
from service.settings import Settings
from service.usecases.model_cache import ModelCache


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    models: ModelCache
    # Tells the trainers of a job whose row is already committed.
    enqueue: Callable[[Version], None]
