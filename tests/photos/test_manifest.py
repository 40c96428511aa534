import pytest

from placeprint.core.earth import Position
from placeprint.core.errors import PhotoError
from placeprint.photos.manifest import BadLine, read_manifest, scan_manifest

HEADER = "path,latitude,longitude,place\n"
CLEAN = HEADER + "d/a b.jpg,48.125,-2.5,Café\nb.jpg,,,Tower\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes(text.encode(encoding))
        return read_manifest(tmp_path / "m.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("/", "\\").rstrip(),
        CLEAN.replace("-", "\u2212"),
        CLEAN.replace(",,,", ",0,0,"),
        CLEAN.replace(",,,", ",NA,#N/A,"),
        CLEAN + HEADER,
        CLEAN.replace("é", "e\u0301\xa0"),
        "sep=,\n" + CLEAN,
        "Holiday; photos,,,\n\n" + CLEAN,
        "Photo\n" + CLEAN,
        "File,Exported in May\n" + CLEAN,
        "Path;Lat;Lng;Place\nd/a b.jpg;48,125;-2,5;Café\nb.jpg;;;Tower\n",
        'place,GPSLongitude,GPSLatitude,SourceFile\nCafé,"-2,5","48,125",d/a b.jpg\nTower,,,b.jpg\n',
        "File name;Latitude (°);Longitude (°);Place\nd/a b.jpg;48°7'30\"N;2.5° W;Café\nb.jpg;;;Tower\n",
        "SourceFile,FileName,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef,Location\n"
        'd/a b.jpg,a b.jpg,"48 deg 7\' 30.00""",North,2.5,West,Café\nb.jpg,b.jpg,,,,,Tower\n',
    ],
)
def test_a_manifest_as_people_save_it_reads_like_a_clean_one(read, tmp_path, text):
    assert [(row.path, row.position, row.place) for row in read(text)] == [
        (tmp_path / "d/a b.jpg", Position(48.125, -2.5), "Café"),
        (tmp_path / "b.jpg", None, "Tower"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("a.jpg,1,2,x\n", "no header"),
        ("path,lat,place\n", "line 1: there is no longitude column"),
        ("path,lat,lon,lat\n", "line 1: there are two latitude columns"),
        (HEADER + "\na.jpg,48,125,-2,5,x\n", "line 3: more cells"),
        (HEADER + "a.jpg,48,125,2,5\n", "line 2: more cells"),
        (HEADER + "a.jpg,48.1,,x\n", "line 2: the longitude is missing"),
        (HEADER + "a.jpg,0,,x\n", "line 2: the longitude is missing"),
        (HEADER + "a.jpg,1,181,x\n", "line 2: longitude 181.0 is not between"),
        (HEADER + "a.jpg,inf,1,x\n", "line 2: the latitude 'inf' is not a coordinate"),
        (HEADER + "a.jpg,48.125.000,1,x\n", "line 2: the latitude '48.125.000' is not a coordinate"),
        (HEADER + "a.jpg,2E,48N,x\n", "line 2: the latitude's hemisphere is 'E'"),
        (HEADER + ",1,2,x\n", "line 2: the path is empty"),
        (HEADER + "a\0.jpg,1,2,x\n", "line 2: .*NUL"),
        (HEADER + 'a.jpg,1,2,"open\nb.jpg,3,4,x\n', "line 2: a quote is not closed"),
    ],
)
def test_what_cannot_be_read_names_line_and_cause(read, text, message):
    with pytest.raises(PhotoError, match=message):
        read(text)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1)])
def test_other_encodings_are_refused_with_the_cure(read, encoding, line):
    with pytest.raises(PhotoError, match=f"line {line}: .*CSV UTF-8"):
        read(CLEAN, encoding)


def test_other_columns_are_kept(read):
    (row,) = read("path,Set,accept\n/a.jpg,night,x|y\n")
    assert (str(row.path), row.position, row.place) == ("/a.jpg", None, None)
    assert row.extra == {"set": "night", "accept": "x|y"}


@pytest.mark.parametrize("place", ['=HYPERLINK("x")', "<script>", "'; drop", "NA", "007", "a,\nb"])
def test_a_place_stays_text(read, place):
    quoted = place.replace('"', '""')
    assert read(f'path,place\na.jpg,"{quoted}"\n')[0].place == place


def test_lines_are_counted_through_cells_with_line_breaks(tmp_path):
    (tmp_path / "m.csv").write_text("Title\n" + HEADER + 'a.jpg,,,"x\ny"\nb.jpg,x,1,\nc.jpg,,,\n')
    rows = list(scan_manifest(tmp_path / "m.csv"))
    assert [(row.line, isinstance(row, BadLine)) for row in rows] == [(3, False), (5, True), (6, False)]


def test_a_stray_quote_costs_one_line(tmp_path):
    (tmp_path / "m.csv").write_text('path,place\na.jpg,"open\nb.jpg,B\nc.jpg,"C"\n')
    bad, *rows = scan_manifest(tmp_path / "m.csv")
    assert str(bad) == "line 2: a quote is not closed" and [row.place for row in rows] == ["B", "C"]
