"""Keys' scopes and wards, and the audit trail."""

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    pass
