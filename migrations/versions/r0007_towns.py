"""Every stored position gets its town, state and country, and every stored answer may have an area."""

from itertools import batched

import sqlalchemy as sa
from alembic import op

from placeprint.core.earth import Position
from placeprint.gazetteer.towns import locality_at

revision = "0007"
down_revision = "0006"

_TOWN = {
    "town": "The town that the position is in or near, from GeoNames (CC BY 4.0). Null in the wilderness.",
    "state": "Its state, province or region.",
    "country": "Its country, by the borders of OpenStreetMap (ODbL). Null on the open sea.",
    "country_code": "That country's two letters in ISO 3166-1.",
}
_AREA = {
    "area_latitude": "Of the centre of the circle that holds an unknown answer's photo.",
    "area_longitude": "Of that centre.",
    "area_radius_m": "Of that circle.",
    "area_name": "The town, or else the state or country, that the circle is named for.",
}
_ANSWER_TABLES = {"estimates": "id", "current_estimates": "photo_id", "searches": "photo_id"}
_KEYS = _ANSWER_TABLES | {"labels": "photo_id", "decisions": "photo_id"}
_NAMED_AT_ONCE = 20_000


def upgrade() -> None:
    for table in _KEYS:
        for name, comment in (_TOWN | _AREA if table in _ANSWER_TABLES else _TOWN).items():
            kind = sa.Double if name.endswith(("tude", "_m")) else sa.Text
            op.add_column(table, sa.Column(name, kind, comment=comment), schema="placeprint")
    _views()
    for table, key in _KEYS.items():
        _name_positions(table, key)


def _name_positions(table: str, key: str) -> None:
    connection = op.get_bind()
    rows = connection.exec_driver_sql(
        f"SELECT {key}, latitude, longitude FROM placeprint.{table} WHERE latitude IS NOT NULL ORDER BY 1"
    )
    for batch in batched(rows, _NAMED_AT_ONCE, strict=False):
        localities = [locality_at(Position(latitude, longitude)) for _, latitude, longitude in batch]
        connection.exec_driver_sql(
            f"UPDATE placeprint.{table} SET {', '.join(f'{name} = named.{name}' for name in _TOWN)}"
            f" FROM unnest(%s::bigint[]{', %s::text[]' * len(_TOWN)}) named (key, {', '.join(_TOWN)})"
            f" WHERE {key} = named.key",
            ([row[0] for row in batch], *([getattr(each, name) for each in localities] for name in _TOWN)),
        )


def _views() -> None:
    town, area = ", ".join(_TOWN), ", ".join(_AREA)
    _extend(
        "library_photos",
        _TOWN,
        f"""
        SELECT photo_id, path, latitude, longitude, place, source, taken_at, camera, added_at, {town}
        FROM placeprint.photos JOIN placeprint.labels ON photo_id = id WHERE segment_id IS NOT NULL
        """,
    )
    _extend(
        "library_places",
        _TOWN | {"town": "The town that most of its photos are in, from GeoNames (CC BY 4.0)."},
        f"""
        SELECT place, photos, atan2d(z, sqrt(x * x + y * y)) AS latitude, atan2d(y, x) AS longitude,
               {", ".join(f"commonest[{number}] AS {name}" for number, name in enumerate(_TOWN, start=1))}
        FROM (
            SELECT place, count(*) AS photos, sum(cosd(latitude) * cosd(longitude)) AS x,
                   sum(cosd(latitude) * sind(longitude)) AS y, sum(sind(latitude)) AS z,
                   mode() WITHIN GROUP (ORDER BY CASE WHEN country IS NOT NULL THEN ARRAY[{town}] END) AS commonest
            FROM placeprint.library_photos WHERE place IS NOT NULL GROUP BY place
        ) sums
        """,
    )
    _extend(
        "estimate_history",
        _TOWN | _AREA,
        f"""
        SELECT id AS estimate_id, estimated_at, path, method, status, latitude, longitude, place, confidence,
               radius_m, reason, evidence, match_ids, match_scores, {town}, {area}
        FROM placeprint.estimates
        """,
    )
    _extend(
        "all_photos",
        _TOWN | _AREA,
        f"""
        SELECT p.id AS photo_id, c.name AS collection, p.path,
               ARRAY(SELECT f.path FROM placeprint.files f WHERE f.photo_id = p.id ORDER BY 1) AS files,
               NOT EXISTS (SELECT FROM placeprint.files f WHERE f.photo_id = p.id AND NOT f.missing) AS missing,
               camera, taken_at, utc_offset, {_best("latitude")}, {_best("longitude")},
               {_best("source", "'decision'", "l.source", "'estimate'")},
               {_best("error_m", "d.radius_m", "l.error_m", "e.radius_m")},
               l.place, l.photo_id IS NOT NULL AND segment_id IS NOT NULL AS in_library, extractor, placeless,
               e.status AS estimate_status, e.latitude AS estimate_latitude, e.longitude AS estimate_longitude,
               e.place AS estimate_place, e.confidence, e.radius_m, e.evidence, e.reason, e.estimated_at,
               decision, decided_at, added_at, {", ".join(map(_best, _TOWN))}, {area}
        FROM placeprint.photos p
        JOIN placeprint.collections c ON c.id = p.collection_id
        LEFT JOIN placeprint.labels l ON l.photo_id = p.id
        LEFT JOIN placeprint.features x ON x.photo_id = p.id
        LEFT JOIN placeprint.current_estimates e ON e.photo_id = p.id
        LEFT JOIN placeprint.decisions d ON d.photo_id = p.id
        WHERE NOT superseded
        """,
    )


def _best(name: str, *values: str) -> str:
    """A column of the best position known. A decision outranks a label, and a label an estimate."""
    decided, labelled, estimated = values or (f"d.{name}", f"l.{name}", f"e.{name}")
    return (
        f"CASE WHEN decision <> 'rejected' THEN {decided} WHEN l.latitude IS NOT NULL THEN {labelled}"
        f" WHEN decision IS NULL AND e.latitude IS NOT NULL THEN {estimated} END AS {name}"
    )


def _extend(view: str, added: dict[str, str], query: str) -> None:
    """Replacing a view keeps its grants and comments, and the users' views that are built on it."""
    op.execute(f"CREATE OR REPLACE VIEW placeprint.{view} AS {query}")
    for name, comment in added.items():
        statement = sa.text(f"COMMENT ON COLUMN placeprint.{view}.{name} IS :text")
        op.execute(statement.bindparams(sa.bindparam("text", comment, literal_execute=True)))
