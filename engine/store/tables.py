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
    Column("segment_id", Integer, comment="Where its postings are. Null: not indexed yet, so not part of the library."),
    _required("superseded", Boolean, "No file holds this content any more; the add that found so removes it."),
    Index("photos_by_content", "content_hash"),
    Index("photos_by_segment", "segment_id"),
    Index("photos_superseded", "id", postgresql_where=text("superseded")),
    comment="One row for each distinct file content.",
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
    Column("question", Text, comment="A digest of the file, the options and the library's state, to reuse the answer."),
    Index("estimates_by_question", "question"),
    comment="The history of answers.",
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
