"""The sessions of progressive search. On Citus they stay on the coordinator."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("id", sa.Uuid(), primary_key=True, comment="Chosen at random by the client."),
        sa.Column(
            "frames",
            sa.ARRAY(sa.LargeBinary()),
            nullable=False,
            comment="Its levels so far, as they were sent; see docs/progressive.md.",
        ),
        sa.Column("finished", sa.Boolean(), nullable=False, comment="Its final answer was given."),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False, comment="Each level puts this off."),
        schema="placeprint",
        prefixes=["UNLOGGED"],
        comment="Progressive searches under way. Backups leave them out, and a crash empties the table.",
    )
