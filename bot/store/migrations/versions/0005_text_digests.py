"""What a workflow's state keeps in place of people's texts."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("issues", sa.Column("text_digest", sa.Text, nullable=False, server_default=""))
    op.add_column("issues", sa.Column("comment_count", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("issues", sa.Column("about_tests", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("issues", sa.Column("scrambled", sa.Text, nullable=False, server_default=""))
    op.add_column("commands", sa.Column("digests", sa.Text, nullable=False, server_default="[]"))
