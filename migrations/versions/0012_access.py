"""Keys' scopes and wards, and the audit trail."""

import secrets
from hashlib import blake2b

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_REFUSAL = "'the audit trail is append-only'"


def upgrade() -> None:
    op.add_column("keys", sa.Column("wards", sa.JSON, nullable=False, server_default="[]"))
    op.add_column(
        "keys", sa.Column("limited", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("keys", sa.Column("idle_seconds", sa.Double))
    # These keys could record encounters and read every ward's board.
    op.execute("UPDATE keys SET scope = 'feed view', limited = true WHERE scope = 'predict'")

    op.create_table(
        "audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("actor", sa.String, nullable=False),
        sa.Column("action", sa.String, nullable=False),
        sa.Column("hash", sa.BigInteger),
        sa.Column("detail", sa.String),
    )
    op.create_index("audit_by_actor", "audit", ["actor", "id"])
    op.create_index("audit_by_encounter", "audit", ["hash", "id"])
    hash_key = op.create_table("audit_key", sa.Column("key", sa.LargeBinary, primary_key=True))
    op.bulk_insert(hash_key, [{"key": (key := secrets.token_bytes(32))}])
    _refuse_changes("audit", "audit_key")
    _hash_encounters(key)


def _hash_encounters(key: bytes) -> None:
    encounter = sa.ForeignKey("encounters.id", ondelete="CASCADE")
    hashes = op.create_table(
        "audit_hashes",
        sa.Column("encounter", sa.String, encounter, primary_key=True),
        sa.Column("hash", sa.BigInteger, nullable=False, index=True),
    )
    rows = []
    for id in op.get_bind().scalars(sa.text("SELECT id FROM encounters")):
        digest = blake2b(id.encode(), key=key, digest_size=8).digest()
        rows.append({"encounter": id, "hash": int.from_bytes(digest, signed=True)})
    op.bulk_insert(hashes, rows)


def _refuse_changes(*tables: str) -> None:
    if op.get_bind().dialect.name == "sqlite":
        for table in tables:
            for change in ("update", "delete"):
                op.execute(
                    f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table}"
                    f" BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
                )
        return
    op.execute(
        "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql"
        f" AS $$ BEGIN RAISE EXCEPTION {_REFUSAL}; END $$"
    )
    for table in tables:
        op.execute(
            f"CREATE TRIGGER {table}_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON {table}"
            " FOR EACH STATEMENT EXECUTE FUNCTION refuse_audit_change()"
        )
