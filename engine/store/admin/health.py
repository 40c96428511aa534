"""Checks a library: that its rows fit together, and that its indexes hold what the stored features give."""

from collections.abc import Iterator
from dataclasses import dataclass

from safetensors import SafetensorError

from ...core.workers import Progress, no_progress
from ...vision.keypoints import PLANE_BYTES
from ..codes import wrong_codes
from ..connection import Database
from ..segments import list_segments
from ..table_indexes import HNSW_INDEXES, unusable_indexes
from ..transactions import Connection
from ..vocabularies import VocabularyCache
from .citus import reading_whole
from .index_audit import Finding, audit_segment

_REINDEX = "Repair it with: placeprint db reindex"
_ADD_AGAIN = "Remove them and add them again, or restore a backup"
_EXAMPLES = 5
_PROBES = 100
# HNSW is approximate, and a sound index misses a photo now and then.
_LEAST_RECALL = 0.9

# Each finds the ids of photos that have lost something which only their files can give back.
_UNUSABLE_FEATURES = f"""
    SELECT id FROM placeprint.photos LEFT JOIN placeprint.features ON photo_id = id
    WHERE photo_id IS NULL OR octet_length(geometry) % 8 <> 0
       OR octet_length(descriptors) <> octet_length(geometry) / 8 * {2 * PLANE_BYTES}
       OR saliency_columns < 1 OR octet_length(saliency) = 0
       OR octet_length(saliency) % greatest(saliency_columns, 1) <> 0
"""
_WITHOUT_ROW = (
    "SELECT id FROM placeprint.photos"
    " WHERE NOT superseded AND NOT EXISTS (SELECT FROM placeprint.{} WHERE photo_id = id)"
)
# For each HNSW index: a sample of its values, and whether a search for one finds its like.
_RECALL_PROBES = {
    "codes_nearest": (
        "SELECT code::text FROM placeprint.codes ORDER BY hashint4(photo_id) LIMIT %s",
        "SELECT code <~> %(own)s::varbit = 0 FROM placeprint.codes ORDER BY code <~> %(own)s::varbit LIMIT 1",
    ),
    "embeddings_nearest": (
        "SELECT embedding::text FROM placeprint.embeddings ORDER BY hashint4(photo_id) LIMIT %s",
        "SELECT embedding <#> %(own)s::halfvec <= (%(own)s::halfvec <#> %(own)s::halfvec) + 0.002"
        " FROM placeprint.embeddings ORDER BY embedding <#> %(own)s::halfvec LIMIT 1",
    ),
}


@dataclass(frozen=True, kw_only=True)
class Health:
    photos: int
    waiting: int  # stored by an add that is running or was interrupted; the next add indexes them
    segments: int
    rounded: int  # photos whose postings differ only as another processor's rounding would make them
    problems: tuple[str, ...]  # each with its cure

    @property
    def healthy(self) -> bool:
        return not self.problems


def check_library(database: Database, progress: Progress = no_progress) -> Health:
    """Reads one state of the library and changes nothing. It holds a few numbers a photo in memory."""
    with reading_whole(database) as connection:
        members: dict[int | None, list[int]] = {}
        for photo_id, segment_id in connection.execute("SELECT id, segment_id FROM placeprint.photos ORDER BY id"):
            members.setdefault(segment_id, []).append(photo_id)
        labelled = set(_ids(connection, "SELECT photo_id FROM placeprint.labels"))
        waiting = labelled.intersection(members.pop(None, []))
        indexed = {segment_id: ids for segment_id, ids in members.items() if segment_id is not None}
        unusable = _ids(connection, _UNUSABLE_FEATURES)
        findings = _audit(connection, indexed, set(unusable), progress)
        rounded = findings.pop(Finding.ROUNDED, [])
        problems = [
            *(f"{_listed(what, ids)}. {_ADD_AGAIN}" for what, ids in _losses(connection, unusable, labelled) if ids),
            *(f"{_listed(what, ids)}. {_REINDEX}" for what, ids in _misfits(connection, indexed) if ids),
            *(f"{_listed(what, ids)}. {_REINDEX}" for what, ids in findings.items()),
            *(f"{what}. {_REINDEX}" for what in _index_faults(connection)),
        ]
        return Health(
            photos=len(labelled) - len(waiting),
            waiting=len(waiting),
            segments=len(list_segments(connection)),
            rounded=len(rounded),
            problems=tuple(problems),
        )


def _losses(connection: Connection, unusable: list[int], labelled: set[int]) -> Iterator[tuple[str, list[int]]]:
    """A photo without a label is not indexed, and need not have features."""
    described = labelled.union(_ids(connection, "SELECT photo_id FROM placeprint.features"))
    yield "Photos with missing or damaged features", [each for each in unusable if each in described]
    yield "Photos without a file", _ids(connection, _WITHOUT_ROW.format("files"))
    if connection.execute("SELECT FROM placeprint.settings WHERE model IS NOT NULL").rowcount:
        yield (
            "Photos without an embedding",
            sorted(labelled.intersection(_ids(connection, _WITHOUT_ROW.format("embeddings")))),
        )


def _misfits(connection: Connection, members: dict[int, list[int]]) -> Iterator[tuple[str, list[int]]]:
    """Counts that are off, and rows without an owner. Foreign keys see to the rest."""
    counts = {segment.id: segment.photos for segment in list_segments(connection)}
    vocabularies = _ids(connection, "SELECT id FROM placeprint.vocabularies")
    used = connection.execute("SELECT id, vocabulary_id FROM placeprint.segments").fetchall()
    posted = _ids(connection, "SELECT DISTINCT segment_id FROM placeprint.postings")
    yield "Vocabularies, of which there should be one", vocabularies if len(vocabularies) > 1 else []
    yield "Segments whose vocabulary is missing", [each for each, vocabulary in used if vocabulary not in vocabularies]
    yield "Segments with a wrong count of photos", [id_ for id_ in counts if counts[id_] != len(members.get(id_, ()))]
    yield "Photos whose segment is missing", [id_ for each, ids in members.items() if each not in counts for id_ in ids]
    yield "Missing segments that still have postings", [each for each in posted if each not in counts]
    # Those without a label were removed during upkeep, and their terms go when it ends.
    half = (
        "SELECT id FROM placeprint.terms JOIN placeprint.labels USING (photo_id)"
        " JOIN placeprint.photos ON photo_id = id WHERE segment_id IS NULL"
    )
    yield "Photos that are half indexed", _ids(connection, half)


def _audit(
    connection: Connection, members: dict[int, list[int]], unusable: set[int], progress: Progress
) -> dict[Finding, list[int]]:
    vocabularies = _ids(connection, "SELECT id FROM placeprint.vocabularies")
    try:
        stored = VocabularyCache().current(connection)
    except SafetensorError, TypeError:
        return {Finding.VOCABULARY: vocabularies}
    if stored is None:
        return {}
    findings: dict[Finding, list[int]] = {}
    total, done = sum(map(len, members.values())), 0

    def advance(photos: int) -> None:
        nonlocal done
        done += photos
        progress("Checking", done, total)

    for segment in list_segments(connection):
        photo_ids = members.get(segment.id, [])
        for finding, id_ in audit_segment(connection, segment, photo_ids, unusable, stored.vocabulary, advance):
            findings.setdefault(finding, []).append(id_)
        if stored.codebook and (wrong := wrong_codes(connection, photo_ids, stored.codebook)):
            findings.setdefault(Finding.CODES, []).extend(wrong)
    return findings


def _index_faults(connection: Connection) -> Iterator[str]:
    unusable = unusable_indexes(connection)
    yield from (f"The index {name} is missing or invalid" for name in unusable)
    for name in sorted({*HNSW_INDEXES.values()} - {*unusable}):
        values, finds_itself = _RECALL_PROBES[name]
        sample = connection.execute(values, [_PROBES]).fetchall()
        for setting in ("enable_seqscan = off", "enable_sort = off", "hnsw.ef_search = 200"):
            connection.execute(f"SET LOCAL {setting}")
        found = sum(connection.execute(finds_itself, {"own": own}).fetchone() == (True,) for (own,) in sample)
        if found < _LEAST_RECALL * len(sample):
            yield f"The index {name} finds only {found} of {len(sample)} sampled photos"


def _ids(connection: Connection, query: str) -> list[int]:
    return sorted(id_ for (id_,) in connection.execute(query))


def _listed(what: str, ids: list[int]) -> str:
    examples = ", ".join(map(str, ids[:_EXAMPLES])) + (", ..." if len(ids) > _EXAMPLES else "")
    return f"{what}: {len(ids)} (id {examples})"
