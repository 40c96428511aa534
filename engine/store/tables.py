"""The tables. Each photo's rows share its id, and each segment's rows share its, so Citus can keep them together."""

from typing import Any

from pgvector.sqlalchemy import BIT, HALFVEC
from sqlalchemy import (
    ARRAY,
    REAL,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Interval,
    LargeBinary,
    MetaData,
    Sequence,
    SmallInteger,
    Table,
    Text,
    Uuid,
    false,
    func,
    text,
    true,
)

from ..index.vlad import CODE_BITS

SCHEMA = "placeprint"
metadata = MetaData(schema=SCHEMA)

# One sequence numbers photos, segments and vocabularies. An id is never used again, so caches may key on it.
ids = Sequence("ids", data_type=Integer, metadata=metadata)


def _required(name: str, kind: Any, comment: str, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, comment=comment, **options)


def _id() -> Column[int]:
    return _required("id", Integer, "From the sequence ids.", primary_key=True, autoincrement=False)


def _photo_id() -> Column[int]:
    key = ForeignKey("photos.id", ondelete="CASCADE")
    return Column("photo_id", Integer, key, primary_key=True, autoincrement=False, comment="The photo's id.")


def _now(name: str, comment: str) -> Column[Any]:
    return _required(name, DateTime(timezone=True), comment, server_default=func.now())


def _collection_id(**options: Any) -> Column[int]:
    return _required("collection_id", Integer, "The collection's id.", server_default=text("0"), **options)


def _town() -> list[Column[Any]]:
    comments = {
        "town": "The town that the position is in or near, from GeoNames (CC BY 4.0). Null in the wilderness.",
        "state": "Its state, province or region.",
        "country": "Its country, by the borders of OpenStreetMap (ODbL). Null on the open sea.",
        "country_code": "That country's two letters in ISO 3166-1.",
    }
    return [Column(name, Text, comment=comment) for name, comment in comments.items()]


def _answer() -> list[Column[Any]]:
    return [
        _required("status", Text, "located or unknown."),
        Column("latitude", Double, comment="Degrees north, WGS 84."),
        Column("longitude", Double, comment="Degrees east, WGS 84."),
        Column("place", Text, comment="The place's name."),
        _required("confidence", Double, "From 0 to 1."),
        Column("radius_m", Double, comment="Nine in ten true positions lie within it."),
        Column("reason", Text, comment="Why it is unknown."),
        Column("evidence", Text, comment="picture, time, or picture and time."),
        _required("match_ids", ARRAY(Integer), "The matches' photo ids, best first."),
        _required("match_scores", ARRAY(Double), "Their scores."),
        _required("match_inliers", ARRAY(Integer), "Their verified keypoints; null where not verified."),
        *_town(),
        Column("area_latitude", Double, comment="Of the centre of the circle that holds an unknown answer's photo."),
        Column("area_longitude", Double, comment="Of that centre."),
        Column("area_radius_m", Double, comment="Of that circle."),
        Column("area_name", Text, comment="The town, or else the state or country, that the circle is named for."),
    ]


collections = Table(
    "collections",
    metadata,
    _required("id", Integer, "0 for default, or else from the sequence ids.", primary_key=True, autoincrement=False),
    _required("name", Text, "As the user gave it.", unique=True),
    comment="Sets of photos that know nothing of each other.",
)

settings = Table(
    "settings",
    metadata,
    _required("only_row", Boolean, "Always true.", primary_key=True),
    _required("features", Text, "How the stored features were extracted."),
    Column("model", Text, comment="The embedding model; null for a library made without one."),
    _required("changes", BigInteger, "Goes up whenever an answer might change."),
    CheckConstraint("only_row", name="settings_one_row"),
    comment="What the library was made with. Empty until a photo is added.",
)

vocabularies = Table(
    "vocabularies",
    metadata,
    _id(),
    _required("photos", Integer, "How many photos the library held at training."),
    _required("words", Integer, "How many words there are."),
    _required("arrays", LargeBinary, "The projection, centres, idf and codebook, as safetensors."),
    _now("trained_at", "When it was trained."),
    _required("version", SmallInteger, "Of the way in which the index is made.", server_default=text("1")),
    _collection_id(),
    comment="The one vocabulary in use. Retraining replaces it, with all segments, in one transaction.",
)

photos = Table(
    "photos",
    metadata,
    _id(),
    _required("content_hash", LargeBinary, "SHA-256 of the file."),
    _required("path", Text, "The file that the photo is listed under."),
    Column("taken_at", DateTime, comment="By the camera's clock."),
    Column("camera", Text, comment="Make, model and serial number."),
    _now("added_at", "When it was added."),
    Column("segment_id", Integer, comment="Where its postings are. Null: it has no label, or is not indexed yet."),
    _required("superseded", Boolean, "No file holds this content any more; the add that found so removes it."),
    _collection_id(),
    Column("utc_offset", Interval, comment="How far the camera's clock was ahead of UTC, if the photo says."),
    Column("picture_hash", LargeBinary, comment="SHA-256 of a JPEG without its metadata; null for other formats."),
    Index("photos_by_content", "collection_id", "content_hash"),
    Index("photos_by_picture", "collection_id", "picture_hash"),
    Index("photos_by_segment", "segment_id"),
    Index("photos_superseded", "id", postgresql_where=text("superseded")),
    comment="Every photo seen, with or without a label: one row for each distinct file content in a collection.",
)

files = Table(
    "files",
    metadata,
    _photo_id(),
    _required("path", Text, "Absolute, or starting with upload/.", primary_key=True),
    _required("stamp", Text, "Changes with the file, its sidecars and its manifest row."),
    Column("size", BigInteger, comment="In bytes; null until the file is next read."),
    Column("drive", Text, comment="The mount point that it was read from; null until it is next read."),
    _required("missing", Boolean, "geotag found it gone from a folder that was present.", server_default=false()),
    _required("labelled", Boolean, "It gives or shares its photo's label.", server_default=true()),
    Column("problem", Text, comment="Why a position that it holds was left out."),
    Index("files_by_path", "path"),
    comment="The files that hold each photo: more than one if there are identical copies.",
)

labels = Table(
    "labels",
    metadata,
    _photo_id(),
    Column("latitude", Double, comment="Degrees north, WGS 84."),
    Column("longitude", Double, comment="Degrees east, WGS 84."),
    Column("place", Text, comment="The place's name."),
    Column("source", Text, comment="Of the position: manifest, sidecar, takeout, exif or xmp."),
    Column("error_m", Double, comment="The position's stated error; null if none is stated."),
    *_town(),
    CheckConstraint("latitude BETWEEN -90 AND 90 AND longitude BETWEEN -180 AND 180", name="labels_on_earth"),
    CheckConstraint("(latitude IS NULL) = (longitude IS NULL)", name="labels_both_or_neither"),
    CheckConstraint("latitude IS NOT NULL OR place IS NOT NULL", name="labels_say_where"),
    Index("labels_by_latitude", "latitude"),
    comment="Where each photo was taken: a position, a place, or both.",
)

manifest_rows = Table(
    "manifest_rows",
    metadata,
    _required("path", Text, "The file that the row names.", primary_key=True),
    Column("latitude", Double, comment="As the row gave it."),
    Column("longitude", Double, comment="As the row gave it."),
    Column("place", Text, comment="As the row gave it."),
    _required("content_hash", LargeBinary, "Of the photo that the row labelled."),
    _collection_id(primary_key=True),
    Index("manifest_rows_by_content", "content_hash"),
    comment="The last manifest row for each path, so that it labels no other picture that takes the name.",
)

features = Table(
    "features",
    metadata,
    _photo_id(),
    _required("width", SmallInteger, "Of the frame that keypoints and regions lie in."),
    _required("height", SmallInteger, "Of that frame."),
    _required("geometry", LargeBinary, "Each keypoint's x, y, diameter and angle, as little-endian float16."),
    _required("descriptors", LargeBinary, "32 bytes a keypoint: RootSIFT's 128 high bits, then its low bits."),
    _required("saliency", LargeBinary, "The saliency map, a byte a pixel, row by row."),
    _required("saliency_columns", SmallInteger, "The map's width."),
    Column("patches", LargeBinary, comment="48 bytes of sign bits a patch, row by row."),
    Column("patch_columns", SmallInteger, comment="The width of the grid of patches."),
    _required("thumbnail", LargeBinary, "A JPEG."),
    _required("extractor", Text, "What made them, as NAME@VERSION."),
    Column("placeless", Text, comment="Why the picture can show no place."),
    comment="What is kept of each picture. Every index can be rebuilt from it.",
)

embeddings = Table(
    "embeddings",
    metadata,
    _photo_id(),
    _required("embedding", HALFVEC(384), "The model's class token, of unit length."),
    Index("embeddings_nearest", "embedding", postgresql_using="hnsw", postgresql_ops={"embedding": "halfvec_ip_ops"}),
    comment="Each photo's look as a whole.",
)

codes = Table(
    "codes",
    metadata,
    _photo_id(),
    _required("code", BIT(CODE_BITS), "The signs of a VLAD of its patches, and of its embedding."),
    Index("codes_nearest", "code", postgresql_using="hnsw", postgresql_ops={"code": "bit_hamming_ops"}),
    comment="What finds a query's look-alikes. Made with the vocabulary's codebook.",
)

regions = Table(
    "regions",
    metadata,
    _photo_id(),
    _required("region", SmallInteger, "Its number in the photo, from 0.", primary_key=True),
    _required("x", REAL, "Of its centre, in pixels of the photo's frame."),
    _required("y", REAL, "Of its centre, downwards."),
    _required("saliency", REAL, "The mean of the saliency map over its hull, 0 to 1."),
    _required("share", REAL, "Its share of the photo's words."),
    _required("weight", REAL, "Saliency times share."),
    comment="Mean-shift clusters of each photo's words.",
)

terms = Table(
    "terms",
    metadata,
    _photo_id(),
    _required("words", ARRAY(SmallInteger), "Its distinct words."),
    _required("phrases", ARRAY(Integer), "Its distinct phrase terms: (first word / 16) * 2048 + second word / 16."),
    comment="The terms that each photo has postings under, which tells the blocks that hold them.",
)

segments = Table(
    "segments",
    metadata,
    _id(),
    _required("vocabulary_id", Integer, "The vocabulary of its terms."),
    _required("photos", Integer, "How many photos it holds."),
    _required("phrase_blocks", Integer, "A phrase term's postings are in block term % phrase_blocks."),
    _required("word_blocks", Integer, "A word's postings are in block word % word_blocks."),
    _collection_id(),
    comment="Inverted files, each over its own set of photos. Small ones are merged as photos arrive.",
)

postings = Table(
    "postings",
    metadata,
    _required("segment_id", Integer, "The segment's id.", primary_key=True),
    _required("kind", SmallInteger, "0 for phrases, 1 for words.", primary_key=True),
    _required("block", Integer, "Its number in the segment. Empty blocks have no row.", primary_key=True),
    _required("data", LargeBinary, "Packed postings, 17 bytes a phrase or 12 a word; see docs/architecture.md."),
    comment="The blocks of the inverted files.",
)

estimates = Table(
    "estimates",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True, comment="Rises with time."),
    _now("estimated_at", "When it was answered."),
    _required("path", Text, "The query's file."),
    _required("method", Text, "default, sen or mvss."),
    *_answer(),
    _collection_id(),
    Column("photo_id", Integer, comment="The photo that geotag estimated; null for other answers."),
    Index("estimates_by_path", "path", postgresql_using="hash"),
    Index("estimates_by_photo", "photo_id"),
    comment="The history of answers.",
)

current_estimates = Table(
    "current_estimates",
    metadata,
    _photo_id(),
    _now("estimated_at", "When the answer last changed."),
    *_answer(),
    comment="What geotag last answered for each photo.",
)

searches = Table(
    "searches",
    metadata,
    _photo_id(),
    _required("probe", LargeBinary, "What the index is asked: the photo's phrases and its code, as safetensors."),
    _required("probe_key", Text, "A digest of the extractor, the vocabulary and the weights that made the probe."),
    _required("library_key", Text, "A digest of the options and the library's state when the answer last held."),
    _required("candidates_key", Text, "A digest of the options, and of the candidates with their labels."),
    Column("far_from", Integer, comment="The best match, if look-alikes far from it were among the candidates."),
    *_answer(),
    comment="What each photo's picture alone gave geotag, and the keys that tell whether that still holds.",
)

estimated_positions = Table(
    "estimated_positions",
    metadata,
    _photo_id(),
    _required("latitude", Double, "Degrees north, WGS 84.", primary_key=True),
    _required("longitude", Double, "Degrees east, WGS 84.", primary_key=True),
    comment="Every position that geotag has estimated for each photo, so that none comes back as its label.",
)

estimated_paths = Table(
    "estimated_paths",
    metadata,
    _required("path", Text, "The file that was estimated."),
    _required("latitude", Double, "Degrees north, WGS 84."),
    _required("longitude", Double, "Degrees east, WGS 84."),
    _collection_id(),
    Index("estimated_paths_by_path", "path", postgresql_using="hash"),
    comment="The same from placeprint 0.1.0, which knew only paths. A row moves to its photo when the file is read.",
)

decisions = Table(
    "decisions",
    metadata,
    _photo_id(),
    _required("decision", Text, "accepted, rejected or moved."),
    Column("latitude", Double, comment="Of the estimate that was accepted or rejected, or where it was moved to."),
    Column("longitude", Double, comment="Degrees east, WGS 84."),
    Column("radius_m", Double, comment="Of that estimate."),
    _now("decided_at", "When it was decided."),
    *_town(),
    CheckConstraint("decision IN ('accepted', 'rejected', 'moved')", name="decisions_known"),
    CheckConstraint("latitude BETWEEN -90 AND 90 AND longitude BETWEEN -180 AND 180", name="decisions_on_earth"),
    CheckConstraint("(latitude IS NULL) = (longitude IS NULL)", name="decisions_both_or_neither"),
    CheckConstraint("decision = 'rejected' OR latitude IS NOT NULL", name="decisions_say_where"),
    comment="What a person decided about a photo's position.",
)

sessions = Table(
    "sessions",
    metadata,
    _required("id", Uuid, "Chosen at random by the client.", primary_key=True),
    _required("frames", ARRAY(LargeBinary), "Its levels so far, as they were sent; see docs/progressive.md."),
    _required("finished", Boolean, "Its final answer was given."),
    _required("expires_at", DateTime(timezone=True), "Each level puts this off."),
    prefixes=["UNLOGGED"],
    comment="Progressive searches under way. Backups leave them out, and a crash empties the table.",
)
