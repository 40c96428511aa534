"""The web page, in headless Chromium."""

import io
import re
import shutil
from urllib.parse import urlsplit

import pytest
from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from benchmarks.props import van, with_prop
from placeprint import Position
from placeprint.client import Client
from placeprint.demo.scenes import render_scene, scene_name
from placeprint.gazetteer import CREDIT
from support.server import TOKEN, running, serve_command, serving
from support.town import jpeg_of

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    # No name resolves, so even a faulty page would reach nothing beyond this machine.
    arguments = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=arguments) as opened,
    ):
        yield opened


@pytest.fixture
def page(browser):
    """It notes the hosts that it asks, and fails the test on an exception or a breach of the security policy."""
    with browser.new_page() as page:
        page.hosts, faults = set(), []
        page.on("request", lambda request: page.hosts.add(urlsplit(request.url).netloc))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.faults = faults
        yield page
        assert not faults


def expect_pictures(page, selector):
    assert page.locator(selector).count()
    for picture in page.locator(selector).all():
        expect(picture).not_to_have_js_property("naturalWidth", 0)


def test_from_upload_to_answer_by_keyboard_contacting_no_other_host(page, library, town):
    with serving(library) as url:
        page.goto(f"{url}/#token={TOKEN}")
        expect(page.locator("#library")).to_have_text("12 photos · 6 places")
        expect(page.locator("#map")).to_have_attribute("data-photos", "12")
        with page.expect_file_chooser() as chooser:
            page.keyboard.press("Tab")
            expect(page.locator("#choose")).to_be_focused()
            page.keyboard.press("Enter")
        chooser.value.set_files(town / "queries/3.jpg")
        expect(page.locator("#place")).to_have_text(scene_name(3))
        confidence = library.locate(town / "queries/3.jpg").confidence
        expect(page.locator("#meter")).to_have_js_property("value", confidence)
        expect_pictures(page, "#query, #evidence img")

        first = page.locator("#comparison").get_attribute("src")
        page.locator("#matches button").nth(1).press("Enter")
        assert page.locator("#comparison").get_attribute("src") != first

        for key in ["+"] * 4 + ["ArrowUp"] * 40:
            page.locator("#map").press(key)
        expect(page.locator("#map")).to_have_attribute("data-photos", "0")
        page.get_by_label("Show all photos").press("Enter")
        expect(page.locator("#map")).to_have_attribute("data-photos", "12")

        page.set_input_files("#file", town / "queries/11.jpg")
        expect(page.locator("#verdict")).to_have_text("unknown")
        page.set_input_files("#file", {"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"no picture"})
        expect(page.locator("#problem")).to_contain_text("notes.jpg: not a JPEG")
        expect(page.locator("#answer")).to_be_hidden()
    assert page.hosts - {""} == {urlsplit(url).netloc}


def test_token_phone_width_dropping_and_names_that_stay_text(page, library, town):
    name = "<img src=x onerror=alert(1)>" + "W" * 60
    photo = (town / "queries/19.jpg").read_bytes()
    library.add_bytes(photo, "a.jpg", place=name, position=Position(-16.8, 179.9999))
    page.set_viewport_size({"width": 340, "height": 700})
    with serving(library, token="secret") as url:
        page.goto(url)
        page.locator("#token").fill("guess")
        page.keyboard.press("Enter")
        expect(page.locator("#token-problem")).to_have_text("That is not the token.")
        page.locator("#token").fill("secret")
        page.keyboard.press("Enter")
        expect(page.locator("#map")).to_have_attribute("data-photos", "13")
        dragged = page.evaluate_handle(
            "bytes => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(bytes)], 'a')); return d }",
            list(photo),
        )
        page.dispatch_event("#stage", "drop", {"dataTransfer": dragged})
        expect(page.locator("#place")).to_have_text(name)
        expect(page.locator("#map")).to_have_attribute("data-photos", "1")
        expect_pictures(page, "#matches img")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_it_shows_the_discounted_regions_and_the_pairs_that_carry_a_match(page, library):
    for place in (7, 8, 9):
        library.add_bytes(
            jpeg_of(with_prop(render_scene(place, 0), van(0), place)), "a.jpg", position=Position(place, 1)
        )
    photo = jpeg_of(with_prop(render_scene(3, 2), van(0), 0))
    with serving(library) as url:
        page.goto(f"{url}/#token={TOKEN}")
        page.locator("#file").set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": photo})
        expect(page.locator("#saliency-caption")).to_have_text(re.compile(r"Discounted, since [^:]+: \d"))
        expect(page.locator("#comparison-caption")).to_have_text(re.compile(r"carry it: \d+ with \d+ \(\d+%\)"))


def test_street_tiles_come_only_once_asked_for(page, library):
    tiles, png = FastAPI(), io.BytesIO()
    Image.new("RGB", (256, 256)).save(png, "PNG")
    tiles.get("/{z}/{x}/{y}.png")(lambda: Response(png.getvalue(), media_type="image/png"))
    with running(tiles) as tile_url, serving(library, tiles=tile_url + "/{z}/{x}/{y}.png") as url:
        page.goto(f"{url}/#token={TOKEN}")
        expect(page.locator("#map")).to_have_attribute("data-photos", "12")
        assert page.hosts == {urlsplit(url).netloc}
        with page.expect_response(f"{tile_url}/**") as tile:
            page.get_by_label("Street map").check()
        assert tile.value.ok
        assert tile.value.request.all_headers()["referer"] == f"{url}/"
        assert TOKEN not in str(tile.value.request.all_headers())


def test_only_the_printed_link_opens_the_page_and_a_restart_prints_another(page, town_url, town):
    with serve_command(town_url) as first:
        page.goto(first.url)
        expect(page.locator("#unlock")).to_be_visible()
        page.goto("about:blank")
        page.goto(first.link)
        expect(page.locator("#map")).to_have_attribute("data-photos", "12")
        assert (page.url, page.context.cookies()) == (f"{first.url}/", [])
        page.reload()
        expect(page.locator("#map")).to_have_attribute("data-photos", "12")
    with serve_command(town_url, "--port", first.port) as second:
        page.set_input_files("#file", town / "queries/3.jpg")
        expect(page.locator("#token-problem")).to_contain_text("restarts")
        page.goto(second.link)
        expect(page.locator("#unlock")).to_be_hidden()
        page.set_input_files("#file", town / "queries/3.jpg")
        expect(page.locator("#place")).to_have_text(scene_name(3))


def test_another_site_cannot_embed_frame_read_or_change_the_library(page, library):
    photo, other = next(library.photos()), FastAPI()
    other.get("/")(lambda: HTMLResponse("<body>"))
    attempts = """async ([url, id]) => {
        const loads = (tag, src) => new Promise((done) => document.body.append(
            Object.assign(document.createElement(tag), {src, onload: () => done(true), onerror: () => done(false)})));
        const works = (path, options) => fetch(url + path, options).then(() => true, () => false);
        await loads("iframe", url);
        return [
            await loads("img", `${url}/v1/photos/${id}/thumbnail`),
            await works("/v1/photos"),
            await works(`/v1/photos/${id}`, {method: "DELETE"}),
        ];
    }"""
    with running(other) as other_url, serving(library) as url:
        page.goto(f"{url}/#token={TOKEN}")
        expect(page.locator("#map")).to_have_attribute("data-photos", "12")
        page.goto(other_url)
        assert page.evaluate(attempts, [url, photo.id]) == [False, False, False]
        assert page.frames[1].locator("#map").count() == 0
    assert library.status().photos == 12
    page.faults.clear()  # The browser reports the frame that it refused.


def test_the_page_names_the_town_and_gives_its_credit(page, library, town):
    photo = town / "queries/11.jpg"
    library.add_bytes(photo.read_bytes(), "lund.jpg", position=Position(55.698, 13.195))
    with serving(library) as url:
        page.goto(f"{url}/#token={TOKEN}")
        expect(page.locator("#library")).to_contain_text("13 photos")
        page.set_input_files("#file", photo)
        expect(page.locator("#town")).to_have_text("Lund, Sweden")
        expect(page.locator("#town-credit")).to_have_text(CREDIT, use_inner_text=True)
        with Client(url, TOKEN) as client:
            assert client.locate(photo).locality == "Lund, Sweden"
