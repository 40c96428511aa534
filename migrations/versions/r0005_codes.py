"""The photos' codes, and the version of the index. Opening the library then rebuilds the index, which fills them."""

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import BIT

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column(
        "vocabularies",
        sa.Column(
            "version",
            sa.SmallInteger(),
            nullable=False,
            server_default=sa.text("1"),
            comment="Of the way in which the index is made.",
        ),
        schema="placeprint",
    )
    op.execute(
        "COMMENT ON COLUMN placeprint.vocabularies.arrays"
        " IS 'The projection, centres, idf and codebook, as safetensors.'"
    )
    op.create_table(
        "codes",
        sa.Column("photo_id", sa.Integer(), primary_key=True, autoincrement=False, comment="The photo's id."),
        sa.Column(
            "code", BIT(9728), nullable=False, comment="The signs of a VLAD of its patches, and of its embedding."
        ),
        schema="placeprint",
        comment="What finds a query's look-alikes. Made with the vocabulary's codebook.",
    )
    # Citus allows the key only between tables that are split alike.
    op.execute(
        """
        DO $$ BEGIN
            IF to_regclass('pg_dist_partition') IS NOT NULL THEN
                PERFORM create_distributed_table('placeprint.codes', 'photo_id', colocate_with => 'placeprint.photos')
                FROM pg_dist_partition WHERE logicalrelid = 'placeprint.photos'::regclass;
            END IF;
        END $$
        """
    )
    op.execute("ALTER TABLE placeprint.codes ADD FOREIGN KEY (photo_id) REFERENCES placeprint.photos ON DELETE CASCADE")
    op.create_index(
        "codes_nearest",
        "codes",
        ["code"],
        schema="placeprint",
        postgresql_using="hnsw",
        postgresql_ops={"code": "bit_hamming_ops"},
    )
