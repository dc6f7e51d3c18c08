"""Alembic migrations, applied by `models_store.upkeep`."""
