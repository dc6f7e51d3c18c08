"""One file a revision, numbered in order. `models_store.tables.REVISION` names the last."""
