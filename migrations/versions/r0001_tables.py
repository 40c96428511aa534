"""The tables, with keys that Citus can distribute."""

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import HALFVEC

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.execute("CREATE SEQUENCE placeprint.ids AS integer")
    op.create_table(
        "estimates",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False, comment="Rises with time."),
        sa.Column(
            "estimated_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
            comment="When it was answered.",
        ),
        sa.Column("path", sa.Text(), nullable=False, comment="The query's file."),
        sa.Column("method", sa.Text(), nullable=False, comment="default, sen or mvss."),
        sa.Column("status", sa.Text(), nullable=False, comment="located or unknown."),
        sa.Column("latitude", sa.Double(), comment="Degrees north, WGS 84."),
        sa.Column("longitude", sa.Double(), comment="Degrees east, WGS 84."),
        sa.Column("place", sa.Text(), comment="The place's name."),
        sa.Column("confidence", sa.Double(), nullable=False, comment="From 0 to 1."),
        sa.Column("radius_m", sa.Double(), comment="Nine in ten true positions lie within it."),
        sa.Column("reason", sa.Text(), comment="Why it is unknown."),
        sa.Column("evidence", sa.Text(), comment="picture, time, or picture and time."),
        sa.Column("match_ids", sa.ARRAY(sa.Integer()), nullable=False, comment="The matches' photo ids, best first."),
        sa.Column("match_scores", sa.ARRAY(sa.Double()), nullable=False, comment="Their scores."),
        sa.Column(
            "match_inliers",
            sa.ARRAY(sa.Integer()),
            nullable=False,
            comment="Their verified keypoints; null where not verified.",
        ),
        sa.Column(
            "question",
            sa.Text(),
            comment="A digest of the file, the options and the library's state, to reuse the answer.",
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="placeprint",
        comment="The history of answers.",
    )
    op.create_index("estimates_by_question", "estimates", ["question"], schema="placeprint")
    op.create_table(
        "photos",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False, comment="From the sequence ids."),
        sa.Column("content_hash", sa.LargeBinary(), nullable=False, comment="SHA-256 of the file."),
        sa.Column("path", sa.Text(), nullable=False, comment="The file that the photo is listed under."),
        sa.Column("taken_at", sa.DateTime(), comment="By the camera's clock."),
        sa.Column("camera", sa.Text(), comment="Make, model and serial number."),
        sa.Column(
            "added_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
            comment="When it was added.",
        ),
        sa.Column(
            "segment_id",
            sa.Integer(),
            comment="Where its postings are. Null: not indexed yet, so not part of the library.",
        ),
        sa.Column(
            "superseded",
            sa.Boolean(),
            nullable=False,
            comment="No file holds this content any more; the add that found so removes it.",
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="placeprint",
        comment="One row for each distinct file content.",
    )
    op.create_index("photos_by_content", "photos", ["content_hash"], schema="placeprint")
    op.create_index("photos_by_segment", "photos", ["segment_id"], schema="placeprint")
    op.create_index("photos_superseded", "photos", ["id"], schema="placeprint", postgresql_where=sa.text("superseded"))
    op.create_table(
        "postings",
        sa.Column("segment_id", sa.Integer(), nullable=False, comment="The segment's id."),
        sa.Column("kind", sa.SmallInteger(), nullable=False, comment="0 for phrases, 1 for words."),
        sa.Column(
            "block", sa.Integer(), nullable=False, comment="Its number in the segment. Empty blocks have no row."
        ),
        sa.Column(
            "data",
            sa.LargeBinary(),
            nullable=False,
            comment="Packed postings, 17 bytes a phrase or 12 a word; see docs/architecture.md.",
        ),
        sa.PrimaryKeyConstraint("segment_id", "kind", "block"),
        schema="placeprint",
        comment="The blocks of the inverted files.",
    )
    op.create_table(
        "segments",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False, comment="From the sequence ids."),
        sa.Column("vocabulary_id", sa.Integer(), nullable=False, comment="The vocabulary of its terms."),
        sa.Column("photos", sa.Integer(), nullable=False, comment="How many photos it holds."),
        sa.Column(
            "phrase_blocks",
            sa.Integer(),
            nullable=False,
            comment="A phrase term's postings are in block term % phrase_blocks.",
        ),
        sa.Column(
            "word_blocks", sa.Integer(), nullable=False, comment="A word's postings are in block word % word_blocks."
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="placeprint",
        comment="Inverted files, each over its own set of photos. Small ones are merged as photos arrive.",
    )
    op.create_table(
        "settings",
        sa.Column("only_row", sa.Boolean(), nullable=False, comment="Always true."),
        sa.Column("features", sa.Text(), nullable=False, comment="How the stored features were extracted."),
        sa.Column("model", sa.Text(), comment="The embedding model; null for a library made without one."),
        sa.Column("changes", sa.BigInteger(), nullable=False, comment="Goes up whenever an answer might change."),
        sa.CheckConstraint("only_row", name="settings_one_row"),
        sa.PrimaryKeyConstraint("only_row"),
        schema="placeprint",
        comment="What the library was made with. Empty until a photo is added.",
    )
    op.create_table(
        "vocabularies",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False, comment="From the sequence ids."),
        sa.Column("photos", sa.Integer(), nullable=False, comment="How many photos the library held at training."),
        sa.Column("words", sa.Integer(), nullable=False, comment="How many words there are."),
        sa.Column(
            "arrays", sa.LargeBinary(), nullable=False, comment="The projection, centres and idf, as safetensors."
        ),
        sa.Column(
            "trained_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
            comment="When it was trained.",
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="placeprint",
        comment="The one vocabulary in use. Retraining replaces it, with all segments, in one transaction.",
    )
    op.create_table(
        "embeddings",
        sa.Column("photo_id", sa.Integer(), autoincrement=False, nullable=False, comment="The photo's id."),
        sa.Column("embedding", HALFVEC(384), nullable=False, comment="The model's class token, of unit length."),
        sa.ForeignKeyConstraint(["photo_id"], ["placeprint.photos.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("photo_id"),
        schema="placeprint",
        comment="Each photo's look as a whole.",
    )
    op.create_index(
        "embeddings_nearest",
        "embeddings",
        ["embedding"],
        schema="placeprint",
        postgresql_using="hnsw",
        postgresql_ops={"embedding": "halfvec_ip_ops"},
    )
    op.create_table(
        "features",
        sa.Column("photo_id", sa.Integer(), autoincrement=False, nullable=False, comment="The photo's id."),
        sa.Column(
            "width", sa.SmallInteger(), nullable=False, comment="Of the frame that keypoints and regions lie in."
        ),
        sa.Column("height", sa.SmallInteger(), nullable=False, comment="Of that frame."),
        sa.Column(
            "geometry",
            sa.LargeBinary(),
            nullable=False,
            comment="Each keypoint's x, y, diameter and angle, as little-endian float16.",
        ),
        sa.Column(
            "descriptors",
            sa.LargeBinary(),
            nullable=False,
            comment="32 bytes a keypoint: RootSIFT's 128 high bits, then its low bits.",
        ),
        sa.Column(
            "saliency", sa.LargeBinary(), nullable=False, comment="The saliency map, a byte a pixel, row by row."
        ),
        sa.Column("saliency_columns", sa.SmallInteger(), nullable=False, comment="The map's width."),
        sa.Column("patches", sa.LargeBinary(), comment="48 bytes of sign bits a patch, row by row."),
        sa.Column("patch_columns", sa.SmallInteger(), comment="The width of the grid of patches."),
        sa.Column("thumbnail", sa.LargeBinary(), nullable=False, comment="A JPEG."),
        sa.ForeignKeyConstraint(["photo_id"], ["placeprint.photos.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("photo_id"),
        schema="placeprint",
        comment="What is kept of each picture. Every index can be rebuilt from it.",
    )
    op.create_table(
        "files",
        sa.Column("photo_id", sa.Integer(), autoincrement=False, nullable=False, comment="The photo's id."),
        sa.Column("path", sa.Text(), nullable=False, comment="Absolute, or starting with upload/."),
        sa.Column(
            "stamp", sa.Text(), nullable=False, comment="Changes with the file, its sidecars and its manifest row."
        ),
        sa.ForeignKeyConstraint(["photo_id"], ["placeprint.photos.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("photo_id", "path"),
        schema="placeprint",
        comment="The files that hold each photo: more than one if there are identical copies.",
    )
    op.create_index("files_by_path", "files", ["path"], schema="placeprint")
    op.create_table(
        "labels",
        sa.Column("photo_id", sa.Integer(), autoincrement=False, nullable=False, comment="The photo's id."),
        sa.Column("latitude", sa.Double(), comment="Degrees north, WGS 84."),
        sa.Column("longitude", sa.Double(), comment="Degrees east, WGS 84."),
        sa.Column("place", sa.Text(), comment="The place's name."),
        sa.Column("source", sa.Text(), comment="Of the position: manifest, sidecar, takeout, exif or xmp."),
        sa.CheckConstraint("(latitude IS NULL) = (longitude IS NULL)", name="labels_both_or_neither"),
        sa.CheckConstraint("latitude BETWEEN -90 AND 90 AND longitude BETWEEN -180 AND 180", name="labels_on_earth"),
        sa.CheckConstraint("latitude IS NOT NULL OR place IS NOT NULL", name="labels_say_where"),
        sa.ForeignKeyConstraint(["photo_id"], ["placeprint.photos.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("photo_id"),
        schema="placeprint",
        comment="Where each photo was taken: a position, a place, or both.",
    )
    op.create_index("labels_by_latitude", "labels", ["latitude"], schema="placeprint")
    op.create_table(
        "regions",
        sa.Column("photo_id", sa.Integer(), autoincrement=False, nullable=False, comment="The photo's id."),
        sa.Column("region", sa.SmallInteger(), nullable=False, comment="Its number in the photo, from 0."),
        sa.Column("x", sa.REAL(), nullable=False, comment="Of its centre, in pixels of the photo's frame."),
        sa.Column("y", sa.REAL(), nullable=False, comment="Of its centre, downwards."),
        sa.Column("saliency", sa.REAL(), nullable=False, comment="The mean of the saliency map over its hull, 0 to 1."),
        sa.Column("share", sa.REAL(), nullable=False, comment="Its share of the photo's words."),
        sa.Column("weight", sa.REAL(), nullable=False, comment="Saliency times share."),
        sa.ForeignKeyConstraint(["photo_id"], ["placeprint.photos.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("photo_id", "region"),
        schema="placeprint",
        comment="Mean-shift clusters of each photo's words.",
    )
    op.create_table(
        "terms",
        sa.Column("photo_id", sa.Integer(), autoincrement=False, nullable=False, comment="The photo's id."),
        sa.Column("words", sa.ARRAY(sa.SmallInteger()), nullable=False, comment="Its distinct words."),
        sa.Column(
            "phrases",
            sa.ARRAY(sa.Integer()),
            nullable=False,
            comment="Its distinct phrase terms: (first word / 16) * 2048 + second word / 16.",
        ),
        sa.ForeignKeyConstraint(["photo_id"], ["placeprint.photos.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("photo_id"),
        schema="placeprint",
        comment="The terms that each photo has postings under, which tells the blocks that hold them.",
    )
    # Packed bits and JPEGs do not compress, and trying costs time.
    for table, columns in {
        "features": ("geometry", "descriptors", "saliency", "patches", "thumbnail"),
        "postings": ("data",),
        "terms": ("words", "phrases"),
        "vocabularies": ("arrays",),
    }.items():
        for column in columns:
            op.execute(f"ALTER TABLE placeprint.{table} ALTER COLUMN {column} SET STORAGE EXTERNAL")
    # Every block that fits a page stays in it, so a probe reads one page.
    op.execute("ALTER TABLE placeprint.postings SET (toast_tuple_target = 8160)")
