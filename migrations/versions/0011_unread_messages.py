"""The messages of a feed that could not be read."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "unread_messages",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("sender", sa.String, nullable=False),
        sa.Column("type", sa.String, nullable=False),
        sa.Column("control_id", sa.String, nullable=False),
        sa.Column("location", sa.String, nullable=False),
        sa.Column("reason", sa.String, nullable=False),
        sa.Column("detail", sa.String, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    message = sa.ForeignKey("unread_messages.id", ondelete="CASCADE")
    op.create_table(
        "unread_numbers",
        sa.Column("message", sa.String, message, primary_key=True),
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("number", sa.String, primary_key=True, index=True),
    )
