"""A label's stated error, what tells a file that has gone, and the picture that each manifest row was written for."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column(
        "labels",
        sa.Column("error_m", sa.Double(), comment="The position's stated error; null if none is stated."),
        schema="placeprint",
    )
    for column in (
        sa.Column("size", sa.BigInteger(), comment="In bytes; null until the file is next read."),
        sa.Column("drive", sa.Text(), comment="The mount point that it was read from; null until it is next read."),
        sa.Column(
            "missing",
            sa.Boolean(),
            nullable=False,
            server_default=sa.false(),
            comment="geotag found it gone from a folder that was present.",
        ),
    ):
        op.add_column("files", column, schema="placeprint")
    op.create_table(
        "manifest_rows",
        sa.Column("path", sa.Text(), primary_key=True, comment="The file that the row names."),
        sa.Column("latitude", sa.Double(), comment="As the row gave it."),
        sa.Column("longitude", sa.Double(), comment="As the row gave it."),
        sa.Column("place", sa.Text(), comment="As the row gave it."),
        sa.Column("content_hash", sa.LargeBinary(), nullable=False, comment="Of the photo that the row labelled."),
        schema="placeprint",
        comment="The last manifest row for each path, so that it labels no other picture that takes the name.",
    )
    op.create_index("manifest_rows_by_content", "manifest_rows", ["content_hash"], schema="placeprint")
    # Rows were not kept so far, but the labels tell what they said.
    op.execute(
        """
        INSERT INTO placeprint.manifest_rows
        SELECT DISTINCT ON (f.path) f.path, CASE source WHEN 'manifest' THEN latitude END,
               CASE source WHEN 'manifest' THEN longitude END, place, content_hash
        FROM placeprint.files f
        JOIN placeprint.photos p ON p.id = f.photo_id
        JOIN placeprint.labels l ON l.photo_id = f.photo_id
        WHERE starts_with(f.path, '/') AND (source = 'manifest' OR place IS NOT NULL)
        ORDER BY f.path
        """
    )
    # Stale, coarse and contradicted fixes were stored as sound. The next add reads every file without a stamp again.
    op.execute("UPDATE placeprint.files SET stamp = ''")
