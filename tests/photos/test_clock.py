from datetime import datetime, timedelta

import pytest

from placeprint.photos.tags import Tags

NOON = datetime(2024, 5, 4, 12)


@pytest.mark.parametrize(
    ("stated", "gps_minutes_earlier", "minutes"),
    [(60, 120, 60), (None, 121, 120), (None, -345, -345), (None, 127, None), (None, 15 * 60, None)],
)
def test_gps_time_gives_a_missing_zone_if_it_fits_one(stated, gps_minutes_earlier, minutes):
    fix_time = NOON - timedelta(minutes=gps_minutes_earlier)
    tags = Tags(taken_at=NOON, utc_offset=stated and timedelta(minutes=stated), fix_time=fix_time)
    assert tags.clock_ahead == (minutes and timedelta(minutes=minutes))
