"""The messages of a feed that could not be read."""

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    pass
