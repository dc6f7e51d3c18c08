"""What every use case is handed: one for each process."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from service.settings import Settings

if TYPE_CHECKING:
    from models_store import Store
    from service.usecases.model_cache import ModelCache


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    models: ModelCache
    # Tells the trainers of a job whose row is already committed.
    enqueue: Callable[[int], None]
