"""The names that a repository had before it was renamed or moved."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("repos", sa.Column("former_names", sa.Text, nullable=False, server_default="[]"))
