from support.cli import rows, run
from support.databases import query


def test_the_releases_positions_get_their_towns_without_their_files(release_url, create_database, tmp_path):
    for table, key in (("labels", "photo_id"), ("estimates", "id")):
        lund = f"UPDATE placeprint.{table} SET latitude = 55.698, longitude = 13.195"
        query(release_url, f"{lund} WHERE {key} = (SELECT min({key}) FROM placeprint.{table} WHERE latitude > 0)")
    query(release_url, "CREATE VIEW mine AS SELECT * FROM placeprint.library_photos")
    run(release_url, "db", "backup", tmp_path / "old.zip")
    run(restored := create_database(), "db", "restore", tmp_path / "old.zip")
    for url in (release_url, restored):
        for view in ("all_photos", "library_photos", "estimate_history"):
            named = rows(url, "sql", f"SELECT latitude, town, country_code FROM {view} WHERE country IS NOT NULL")
            assert {"latitude": 55.698, "town": "Lund", "country_code": "SE"} in named
        assert "Santiago" in {row["town"] for row in rows(url, "list")}
    assert query(release_url, "SELECT * FROM mine")
