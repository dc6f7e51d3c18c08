"""Runs inside the caller's transaction, which makes an upgrade all or nothing."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
