"""Alerts, who acknowledged them, and their deliveries."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("encounters", sa.Column("alert_state", sa.String))
    op.create_table(
        "alerts",
        _encounter(),
        sa.Column("uid", sa.String, primary_key=True),
        sa.Column("number", sa.Integer),
        sa.Column("raised", sa.Double, nullable=False),
        sa.Column("document", sa.LargeBinary, nullable=False),
        sa.Column("acknowledged", sa.Double),
        sa.Column("acknowledged_by", sa.String),
    )
    op.create_table(
        "deliveries",
        _encounter(),
        sa.Column("alert", sa.String, primary_key=True),
        sa.Column("destination", sa.String, primary_key=True),
        sa.Column("queued", sa.Double, nullable=False),
        sa.Column("due", sa.Double),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("delivered", sa.Double),
        sa.Column("error", sa.String),
    )
    where = sa.text("delivered IS NULL")
    op.create_index(
        "undelivered", "deliveries", ["due"], sqlite_where=where, postgresql_where=where
    )


def _encounter() -> sa.Column[str]:
    key = sa.ForeignKey("encounters.id", ondelete="CASCADE")
    return sa.Column("encounter", sa.String, key, nullable=False, index=True)
