"""The catalogue: every photo seen is a row, in a collection, with its estimate and its decision."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_FIRST_EXTRACTOR = "rootsift-2bit-1000/itti/patches-224x384@1"
_PHOTO_TABLES = ("current_estimates", "searches", "estimated_positions", "decisions")
_LATITUDE, _LONGITUDE = "Degrees north, WGS 84.", "Degrees east, WGS 84."

# A decision outranks a label, and a label an estimate.
_POSITION = """
    CASE WHEN decision <> 'rejected' THEN {decided} WHEN l.latitude IS NOT NULL THEN {labelled}
         WHEN decision IS NULL AND e.latitude IS NOT NULL THEN {estimated} END
"""
_ALL_PHOTOS = {
    "photo_id": ("p.id", "The photo's id. It stays when the file moves, or its metadata is edited."),
    "collection": ("c.name", "The collection's name."),
    "path": ("p.path", "The file that the photo is listed under."),
    "files": (
        "ARRAY(SELECT f.path FROM placeprint.files f WHERE f.photo_id = p.id ORDER BY 1)",
        "All its files: more than one if there are identical copies.",
    ),
    "missing": (
        "NOT EXISTS (SELECT FROM placeprint.files f WHERE f.photo_id = p.id AND NOT f.missing)",
        "geotag found all its files gone.",
    ),
    "camera": ("camera", "Make, model and serial number."),
    "taken_at": ("taken_at", "By the camera's clock."),
    "utc_offset": ("utc_offset", "How far that clock was ahead of UTC, if the photo says."),
    "latitude": (
        _POSITION.format(decided="d.latitude", labelled="l.latitude", estimated="e.latitude"),
        "Of its decision, or else of its label, or else of its estimate unless that was rejected.",
    ),
    "longitude": (_POSITION.format(decided="d.longitude", labelled="l.longitude", estimated="e.longitude"), _LONGITUDE),
    "source": (
        _POSITION.format(decided="'decision'", labelled="l.source", estimated="'estimate'"),
        "Of that position: decision, manifest, sidecar, takeout, exif, xmp or estimate.",
    ),
    "error_m": (
        _POSITION.format(decided="d.radius_m", labelled="l.error_m", estimated="e.radius_m"),
        "That position's stated error, or the estimate's radius.",
    ),
    "place": ("l.place", "The place's name in its label."),
    "in_library": ("l.photo_id IS NOT NULL AND segment_id IS NOT NULL", "It is in library_photos."),
    "extractor": ("extractor", "What made its features, as NAME@VERSION. Null until they are needed."),
    "placeless": ("placeless", "Why the picture can show no place."),
    "estimate_status": ("e.status", "located or unknown. Null if it has no estimate."),
    "estimate_latitude": ("e.latitude", _LATITUDE),
    "estimate_longitude": ("e.longitude", _LONGITUDE),
    "estimate_place": ("e.place", "The place's name."),
    "confidence": ("e.confidence", "Of the estimate, from 0 to 1."),
    "radius_m": ("e.radius_m", "Nine in ten true positions lie within it."),
    "evidence": ("e.evidence", "picture, time, or picture and time."),
    "reason": ("e.reason", "Why the estimate is unknown."),
    "estimated_at": ("e.estimated_at", "When the estimate last changed."),
    "decision": ("decision", "accepted, rejected or moved. Null if nobody has decided."),
    "decided_at": ("decided_at", "When it was decided."),
    "added_at": ("added_at", "When it was first seen."),
}


def upgrade() -> None:
    _new_tables()
    _distribute()
    _collections()
    _photos()
    _history()
    _view()


def _required(name: str, kind: Any, comment: str, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, comment=comment, **options)


def _photo_id() -> sa.Column[int]:
    return _required("photo_id", sa.Integer, "The photo's id.", primary_key=True, autoincrement=False)


def _collection_id() -> sa.Column[int]:
    return _required("collection_id", sa.Integer, "The collection's id.", server_default=sa.text("0"))


def _now(name: str, comment: str) -> sa.Column[Any]:
    return _required(name, sa.DateTime(timezone=True), comment, server_default=sa.func.now())


def _answer() -> list[sa.Column[Any]]:
    return [
        _required("status", sa.Text, "located or unknown."),
        sa.Column("latitude", sa.Double, comment=_LATITUDE),
        sa.Column("longitude", sa.Double, comment=_LONGITUDE),
        sa.Column("place", sa.Text, comment="The place's name."),
        _required("confidence", sa.Double, "From 0 to 1."),
        sa.Column("radius_m", sa.Double, comment="Nine in ten true positions lie within it."),
        sa.Column("reason", sa.Text, comment="Why it is unknown."),
        sa.Column("evidence", sa.Text, comment="picture, time, or picture and time."),
        _required("match_ids", sa.ARRAY(sa.Integer), "The matches' photo ids, best first."),
        _required("match_scores", sa.ARRAY(sa.Double), "Their scores."),
        _required("match_inliers", sa.ARRAY(sa.Integer), "Their verified keypoints; null where not verified."),
    ]


def _table(name: str, comment: str, *columns: Any) -> None:
    op.create_table(name, *columns, schema="placeprint", comment=comment)


def _add(table: str, *columns: sa.Column[Any]) -> None:
    for column in columns:
        op.add_column(table, column, schema="placeprint")


def _comment(target: str, comment: str) -> None:
    op.execute(sa.text(f"COMMENT ON {target} IS :text").bindparams(sa.bindparam("text", comment, literal_execute=True)))


def _new_tables() -> None:
    _table(
        "collections",
        "Sets of photos that know nothing of each other.",
        _required(
            "id", sa.Integer, "0 for default, or else from the sequence ids.", primary_key=True, autoincrement=False
        ),
        _required("name", sa.Text, "As the user gave it.", unique=True),
    )
    _table(
        "current_estimates",
        "What geotag last answered for each photo.",
        _photo_id(),
        _now("estimated_at", "When the answer last changed."),
        *_answer(),
    )
    _table(
        "searches",
        "What each photo's picture alone gave geotag, and the keys that tell whether that still holds.",
        _photo_id(),
        _required(
            "probe", sa.LargeBinary, "What the index is asked: the photo's phrases and its code, as safetensors."
        ),
        _required(
            "probe_key", sa.Text, "A digest of the extractor, the vocabulary and the weights that made the probe."
        ),
        _required("library_key", sa.Text, "A digest of the options and the library's state when the answer last held."),
        _required("candidates_key", sa.Text, "A digest of the options, and of the candidates with their labels."),
        sa.Column(
            "far_from", sa.Integer, comment="The best match, if look-alikes far from it were among the candidates."
        ),
        *_answer(),
    )
    op.execute("ALTER TABLE placeprint.searches ALTER COLUMN probe SET STORAGE EXTERNAL")
    _table(
        "estimated_positions",
        "Every position that geotag has estimated for each photo, so that none comes back as its label.",
        _photo_id(),
        _required("latitude", sa.Double, _LATITUDE, primary_key=True),
        _required("longitude", sa.Double, _LONGITUDE, primary_key=True),
    )
    _table(
        "estimated_paths",
        "The same from placeprint 0.1.0, which knew only paths. A row moves to its photo when the file is read.",
        _required("path", sa.Text, "The file that was estimated."),
        _required("latitude", sa.Double, _LATITUDE),
        _required("longitude", sa.Double, _LONGITUDE),
        _collection_id(),
    )
    _table(
        "decisions",
        "What a person decided about a photo's position.",
        _photo_id(),
        _required("decision", sa.Text, "accepted, rejected or moved."),
        sa.Column(
            "latitude", sa.Double, comment="Of the estimate that was accepted or rejected, or where it was moved to."
        ),
        sa.Column("longitude", sa.Double, comment=_LONGITUDE),
        sa.Column("radius_m", sa.Double, comment="Of that estimate."),
        _now("decided_at", "When it was decided."),
        sa.CheckConstraint("decision IN ('accepted', 'rejected', 'moved')", name="decisions_known"),
        sa.CheckConstraint("latitude BETWEEN -90 AND 90 AND longitude BETWEEN -180 AND 180", name="decisions_on_earth"),
        sa.CheckConstraint("(latitude IS NULL) = (longitude IS NULL)", name="decisions_both_or_neither"),
        sa.CheckConstraint("decision = 'rejected' OR latitude IS NOT NULL", name="decisions_say_where"),
    )


def _distribute() -> None:
    """Citus allows a foreign key only between tables that are split alike."""
    statements = "".join(
        f"PERFORM create_distributed_table('placeprint.{table}', 'photo_id', colocate_with => 'placeprint.photos');"
        for table in _PHOTO_TABLES
    )
    op.execute(
        f"""
        DO $$ BEGIN
            IF to_regclass('pg_dist_partition') IS NOT NULL THEN
                IF EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = 'placeprint.photos'::regclass) THEN
                    PERFORM create_reference_table('placeprint.collections');
                    {statements}
                END IF;
            END IF;
        END $$
        """
    )
    for table in _PHOTO_TABLES:
        op.execute(
            f"ALTER TABLE placeprint.{table} ADD FOREIGN KEY (photo_id) REFERENCES placeprint.photos ON DELETE CASCADE"
        )


def _collections() -> None:
    op.execute("INSERT INTO placeprint.collections VALUES (0, 'default')")
    for table in ("photos", "manifest_rows", "estimates", "segments", "vocabularies"):
        _add(table, _collection_id())
    op.drop_constraint("manifest_rows_pkey", "manifest_rows", schema="placeprint")
    op.create_primary_key("manifest_rows_pkey", "manifest_rows", ["path", "collection_id"], schema="placeprint")


def _photos() -> None:
    _add(
        "photos",
        sa.Column("utc_offset", sa.Interval, comment="How far the camera's clock was ahead of UTC, if the photo says."),
        sa.Column(
            "picture_hash", sa.LargeBinary, comment="SHA-256 of a JPEG without its metadata; null for other formats."
        ),
    )
    op.execute("DROP INDEX IF EXISTS placeprint.photos_by_content")
    op.create_index("photos_by_content", "photos", ["collection_id", "content_hash"], schema="placeprint")
    op.create_index("photos_by_picture", "photos", ["collection_id", "picture_hash"], schema="placeprint")
    _comment(
        "TABLE placeprint.photos",
        "Every photo seen, with or without a label: one row for each distinct file content in a collection.",
    )
    _comment(
        "COLUMN placeprint.photos.segment_id", "Where its postings are. Null: it has no label, or is not indexed yet."
    )
    _add(
        "files",
        _required("labelled", sa.Boolean, "It gives or shares its photo's label.", server_default=sa.true()),
        sa.Column("problem", sa.Text, comment="Why a position that it holds was left out."),
    )
    # A default fills the column without rewriting the table.
    _add(
        "features",
        _required("extractor", sa.Text, "What made them, as NAME@VERSION.", server_default=_FIRST_EXTRACTOR),
        sa.Column("placeless", sa.Text, comment="Why the picture can show no place."),
    )
    op.alter_column("features", "extractor", server_default=None, schema="placeprint")
    # The next add reads the files again, for their zones.
    op.execute("UPDATE placeprint.files SET stamp = '' WHERE stamp <> ''")


def _history() -> None:
    # Only geotag's answers had a question.
    op.execute(
        "INSERT INTO placeprint.estimated_paths SELECT DISTINCT path, latitude, longitude FROM placeprint.estimates"
        " WHERE question IS NOT NULL AND latitude IS NOT NULL"
    )
    op.drop_column("estimates", "question", schema="placeprint")
    _add(
        "estimates",
        sa.Column("photo_id", sa.Integer, comment="The photo that geotag estimated; null for other answers."),
    )
    op.create_index("estimates_by_photo", "estimates", ["photo_id"], schema="placeprint")
    # A query's name may be longer than a B-tree allows.
    for table in ("estimates", "estimated_paths"):
        op.create_index(f"{table}_by_path", table, ["path"], schema="placeprint", postgresql_using="hash")


def _view() -> None:
    op.execute(
        f"""
        CREATE VIEW placeprint.all_photos AS
        SELECT {", ".join(f"{value} AS {name}" for name, (value, _) in _ALL_PHOTOS.items())}
        FROM placeprint.photos p
        JOIN placeprint.collections c ON c.id = p.collection_id
        LEFT JOIN placeprint.labels l ON l.photo_id = p.id
        LEFT JOIN placeprint.features x ON x.photo_id = p.id
        LEFT JOIN placeprint.current_estimates e ON e.photo_id = p.id
        LEFT JOIN placeprint.decisions d ON d.photo_id = p.id
        WHERE NOT superseded
        """
    )
    _comment("VIEW placeprint.all_photos", "One row for every photo seen, with or without a position.")
    for name, (_, comment) in _ALL_PHOTOS.items():
        _comment(f"COLUMN placeprint.all_photos.{name}", comment)
