"""Alembic's entry point. The caller holds the transaction, and with it the lock that makes starting together safe."""

from alembic import context

from bot.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
context.run_migrations()
