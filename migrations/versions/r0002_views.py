"""The views and functions that users may rely on. They hold no data, and work the same on Citus."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_COLUMN_COMMENTS = {
    "photo_id": "The photo's id. It stays when the file moves.",
    "path": "The photo's file.",
    "latitude": "Degrees north, WGS 84. Null without a position.",
    "longitude": "Degrees east, WGS 84. Null without a position.",
    "place": "The place's name.",
    "source": "Of the position: manifest, sidecar, takeout, exif or xmp.",
    "taken_at": "By the camera's clock.",
    "camera": "Make, model and serial number.",
    "added_at": "When it was added.",
    "photos": "How many of the library's photos it has.",
    "region": "The region's number in its photo, from 0.",
    "x": "Of the centre, as a share of the photo's width.",
    "y": "Of the centre, as a share of the photo's height, downwards.",
    "saliency": "The mean of the saliency map over the region, 0 to 1.",
    "share": "The region's share of the photo's words.",
    "weight": "The region's saliency times its share.",
    "first_word": "The phrase's smaller word. Retraining renumbers the words.",
    "second_word": "The phrase's other word.",
    "first_ra": "RA, the first word's quadrant of the region: 1 top left, 2 top right, 3 bottom left, 4 bottom right.",
    "first_rd": "RD: 0 if the first word is nearer the region's centre than its words are on average, or else 1.",
    "second_ra": "RA of the second word.",
    "second_rd": "RD of the second word.",
    "word": "The word's number. Retraining renumbers the words.",
    "idf": "ln((photos in the library + 1) / photos with the word), as of now.",
    "words": "How many words there are.",
    "trained_at": "When it was trained.",
    "trained_on": "How many photos the library held then.",
    "segments": "How many inverted files a search probes.",
    "phrase_postings": "How many the index holds.",
    "word_postings": "How many the index holds.",
    "estimate_id": "Rises with time.",
    "estimated_at": "When it was answered.",
    "method": "default, sen or mvss.",
    "status": "located or unknown.",
    "confidence": "From 0 to 1.",
    "radius_m": "Nine in ten true positions lie within it.",
    "reason": "Why it is unknown.",
    "evidence": "picture, time, or picture and time.",
    "match_ids": "The matches' photo ids, best first.",
    "match_scores": "Their scores.",
}


def _bits(first: int, count: int) -> str:
    """SQL for a field of `posting`, which is 17 little-endian bytes."""
    places = range(first // 8, (first + count + 7) // 8)
    joined = " | ".join(f"(get_byte(posting, {at}) << {8 * (at - places[0])})" for at in places)
    return f"((({joined}) >> {first % 8}) & {(1 << count) - 1})"


def _quadrant(first: int) -> str:
    return f"CASE {_bits(first, 4)} WHEN 1 THEN 1 WHEN 2 THEN 2 WHEN 4 THEN 3 WHEN 8 THEN 4 END"


_POSTING = "substring(data FROM generate_series(1, octet_length(data) - 16, 17) FOR 17) AS posting"
_PHRASE = f"({_bits(10, 22)} << 8 | {_bits(120, 8)})"  # the term, then each word's number in its group
_PHOTO = _bits(32, 31)
# A float16: ten bits of fraction, then five of exponent.
_WEIGHT = f"({_bits(96, 10)} + 1024 * least({_bits(106, 5)}, 1)) * 2::float8 ^ (greatest({_bits(106, 5)}, 1) - 25)"
_PHRASE_FIELDS = f"""
    {_bits(112, 8)} AS region, ({_WEIGHT})::real AS weight,
    {_bits(21, 11)} * 16 + {_bits(124, 4)} AS first_word, {_bits(10, 11)} * 16 + {_bits(120, 4)} AS second_word,
    {_quadrant(5)} AS first_ra, {_bits(9, 1)} AS first_rd, {_quadrant(0)} AS second_ra, {_bits(4, 1)} AS second_rd
"""
# A plan made for one photo's terms does not fit the next, and compiling these queries costs more than running them.
_LOOKUP = "LANGUAGE plpgsql STABLE STRICT SET plan_cache_mode = force_custom_plan SET jit = off"


def upgrade() -> None:
    op.execute("COMMENT ON TABLE placeprint.alembic_version IS 'The revision of the schema.'")
    op.execute("COMMENT ON COLUMN placeprint.alembic_version.version_num IS 'The last migration that was run.'")
    _photo_views()
    _phrase_views()
    _vocabulary_views()
    _search_functions()


def _photo_views() -> None:
    _view(
        "library_photos",
        "One row a photo.",
        """
        SELECT photo_id, path, latitude, longitude, place, source, taken_at, camera, added_at
        FROM placeprint.photos JOIN placeprint.labels ON photo_id = id WHERE segment_id IS NOT NULL
        """,
    )
    _view(
        "library_places",
        "One row a named place, at the mean of its photos' positions on the sphere.",
        """
        SELECT place, photos, atan2d(z, sqrt(x * x + y * y)) AS latitude, atan2d(y, x) AS longitude
        FROM (
            SELECT place, count(*) AS photos, sum(cosd(latitude) * cosd(longitude)) AS x,
                   sum(cosd(latitude) * sind(longitude)) AS y, sum(sind(latitude)) AS z
            FROM placeprint.library_photos WHERE place IS NOT NULL GROUP BY place
        ) sums
        """,
    )
    _view(
        "library_regions",
        "One row a region: a mean-shift cluster of a photo's words.",
        """
        SELECT photo_id, region, x / width AS x, y / height AS y, r.saliency, share, weight
        FROM placeprint.regions r JOIN placeprint.features USING (photo_id)
        JOIN placeprint.photos ON id = photo_id WHERE segment_id IS NOT NULL
        """,
    )
    _view(
        "estimate_history",
        "One row an answer that was given.",
        """
        SELECT id AS estimate_id, estimated_at, path, method, status, latitude, longitude, place, confidence,
               radius_m, reason, evidence, match_ids, match_scores
        FROM placeprint.estimates
        """,
    )


def _phrase_views() -> None:
    _function(
        "indexed_photo_ids()",
        "Serves library_phrases. Citus cannot join a photo to its segment, but it can run one function on another.",
        f"""
        RETURNS SETOF integer {_LOOKUP} AS $$ BEGIN
            RETURN QUERY SELECT id FROM placeprint.photos WHERE segment_id IS NOT NULL;
        END $$
        """,
    )
    _function(
        "phrases_of(photo integer)",
        "Serves library_phrases. Reads only the blocks that the photo's terms name.",
        f"""
        RETURNS TABLE (
            region integer, weight real, first_word integer, second_word integer,
            first_ra integer, first_rd integer, second_ra integer, second_rd integer
        ) {_LOOKUP} COST 1000000 ROWS 2000 AS $$
        DECLARE
            own_segment integer; own_terms integer[]; blocks integer;
            packed_id bytea := set_byte(set_byte(set_byte(set_byte(
                int4send(0), 0, photo), 1, photo >> 8), 2, photo >> 16), 3, photo >> 24);
        BEGIN
            SELECT segment_id, phrases INTO own_segment, own_terms
            FROM placeprint.photos JOIN placeprint.terms ON photo_id = id WHERE id = photo;
            SELECT phrase_blocks INTO blocks FROM placeprint.segments WHERE id = own_segment;
            own_terms := ARRAY(SELECT DISTINCT term % blocks FROM unnest(own_terms) term);
            RETURN QUERY
            SELECT {_PHRASE_FIELDS}
            FROM (
                SELECT {_POSTING}
                FROM (
                    -- The copy fetches a long block from TOAST once, and not once a posting.
                    SELECT data || ''::bytea AS data FROM placeprint.postings
                    WHERE segment_id = own_segment AND kind = 0 AND block = ANY (own_terms) OFFSET 0
                ) fetched
            ) unpacked
            WHERE substring(posting FROM 5 FOR 4) = packed_id;
        END $$
        """,
    )
    _view(
        "library_phrases",
        "One row a phrase posting. Quick for chosen photos; for all of them, phrase_postings is quicker.",
        "SELECT * FROM placeprint.indexed_photo_ids() photo_id, placeprint.phrases_of(photo_id)",
    )
    _view(
        "phrase_postings",
        "The rows of library_phrases, from one pass over the whole index.",
        f"""
        SELECT {_PHOTO} AS photo_id, {_PHRASE_FIELDS}
        FROM (SELECT {_POSTING} FROM placeprint.postings WHERE kind = 0) unpacked
        """,
    )


def _vocabulary_views() -> None:
    _view(
        "library_words",
        "One row for each word that a photo holds.",
        """
        SELECT word, photos, ln((library + 1)::float8 / photos) AS idf
        FROM (
            SELECT word::integer, count(*) AS photos FROM placeprint.terms, unnest(words) word GROUP BY 1
        ) counted, (SELECT sum(photos) AS library FROM placeprint.segments) whole
        """,
    )
    _view(
        "library_vocabulary",
        "One row on the vocabulary and the index, or none while the library is empty.",
        """
        SELECT words, trained_at, v.photos AS trained_on, s.photos, segments, phrase_postings, word_postings
        FROM placeprint.vocabularies v,
             (SELECT sum(photos) AS photos, count(*) AS segments FROM placeprint.segments) s,
             (SELECT coalesce(sum(octet_length(data) / 17) FILTER (WHERE kind = 0), 0) AS phrase_postings,
                     coalesce(sum(octet_length(data) / 12) FILTER (WHERE kind = 1), 0) AS word_postings
              FROM placeprint.postings) p
        """,
    )


def _search_functions() -> None:
    _function(
        "metres_between(latitude_a float8, longitude_a float8, latitude_b float8, longitude_b float8)",
        "The distance on the sphere.",
        """
        RETURNS float8 LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
            SELECT 2 * 6371009 * asin(least(1, sqrt(
                sind((latitude_b - latitude_a) / 2) ^ 2
                + cosd(latitude_a) * cosd(latitude_b) * sind((longitude_b - longitude_a) / 2) ^ 2
            )))
        $$
        """,
    )
    _function(
        "similar_photos(photo integer, how_many integer DEFAULT 10)",
        "The photos that share most phrases with a library photo. The score is that of the method sen.",
        f"""
        RETURNS TABLE (photo_id integer, shared_phrases bigint, score float8) {_LOOKUP} ROWS 10 AS $$
        DECLARE
            terms integer[]; phrases integer[]; codes integer[]; weights float8[];
        BEGIN
            SELECT array_agg(term), array_agg(term << 8 | (first_word % 16 * 16 + second_word % 16)),
                   array_agg((16 << first_ra) + 512 * first_rd + (1 << second_ra - 1) + 16 * second_rd),
                   array_agg(weight)
            INTO terms, phrases, codes, weights
            FROM (
                SELECT *, first_word / 16 * 2048 + second_word / 16 AS term FROM placeprint.phrases_of(photo)
                ORDER BY term, first_word, second_word % 16
            ) own;
            IF terms IS NULL THEN
                RETURN;
            END IF;
            -- Equations 6 and 7 of Qian et al. (2017). A block longer than a page is of phrases too common to count.
            RETURN QUERY
            SELECT {_PHOTO}, count(DISTINCT phrases[own]),
                   sum(weights[own] * {_WEIGHT} * exp(-bit_count((codes[own] # {_bits(0, 10)})::bit(10))::float8))
            FROM (
                -- A binary search in the sorted phrases. A join here would hang on the planner's guess of the rows.
                SELECT posting, generate_series(
                    width_bucket({_PHRASE} - 1, phrases) + 1, width_bucket({_PHRASE}, phrases)
                ) AS own
                FROM (
                    SELECT {_POSTING}
                    FROM placeprint.segments s JOIN placeprint.postings p ON p.segment_id = s.id
                    WHERE kind = 0 AND octet_length(data) <= 8000
                      AND block = ANY (ARRAY(SELECT term % s.phrase_blocks FROM unnest(terms) term))
                ) unpacked
                WHERE {_PHRASE} = ANY (phrases) AND {_PHOTO} <> photo
            ) shared
            GROUP BY 1 ORDER BY 2 DESC, 3 DESC, 1 LIMIT how_many;
        END $$
        """,
    )
    # The caller's search_path need not hold pgvector's schema.
    vector = op.get_bind().scalar(
        sa.text("SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'")
    )
    _function(
        "look_alikes(photo integer, how_many integer DEFAULT 10)",
        "The photos whose embeddings are nearest a library photo's, with the cosine. None without the model.",
        f"""
        RETURNS TABLE (photo_id integer, similarity float8) {_LOOKUP} ROWS 10 AS $$
        DECLARE
            own {vector}.halfvec;
        BEGIN
            SELECT embedding INTO own FROM placeprint.embeddings e JOIN placeprint.photos ON id = e.photo_id
            WHERE id = photo AND segment_id IS NOT NULL;
            IF own IS NULL THEN
                RETURN;
            END IF;
            -- Otherwise an HNSW scan ends after ef_search rows.
            PERFORM set_config('hnsw.iterative_scan', 'strict_order', true);
            RETURN QUERY
            SELECT id, -(embedding OPERATOR({vector}.<#>) own)
            FROM placeprint.embeddings e JOIN placeprint.photos ON id = e.photo_id
            WHERE id <> photo AND segment_id IS NOT NULL
            ORDER BY embedding OPERATOR({vector}.<#>) own LIMIT how_many;
        END $$
        """,
    )


def _view(name: str, comment: str, query: str) -> None:
    op.execute(f"CREATE VIEW placeprint.{name} AS {query}")
    _comment(f"VIEW placeprint.{name}", comment)
    for column in sa.inspect(op.get_bind()).get_columns(name, schema="placeprint"):
        _comment(f"COLUMN placeprint.{name}.{column['name']}", _COLUMN_COMMENTS[column["name"]])


def _function(signature: str, comment: str, definition: str) -> None:
    op.execute(f"CREATE FUNCTION placeprint.{signature} {definition}")
    _comment(f"FUNCTION placeprint.{signature.partition('(')[0]}", comment)


def _comment(target: str, comment: str) -> None:
    quoted = comment.replace("'", "''")
    op.execute(f"COMMENT ON {target} IS '{quoted}'")
