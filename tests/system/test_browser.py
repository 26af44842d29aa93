"""The page in a real Chromium."""

import shutil

import pytest

from tests.support import markers
from tests.support.mjpeg import MjpegCamera
from tests.support.service import Served, chromium, free_port, write_config
from tests.support.waiting import until

NAME = "<img src=x onerror=alert(1)>"
TOKEN = "0123456789abcdef"
_COLOUR = """
    const video = document.querySelectorAll("video")[arguments[0]];
    if (!video?.videoWidth) return null;
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen.drawImage(video, video.videoWidth * 3 / 16, video.videoHeight * 3 / 16, 1, 1, 0, 0, 1, 1);
    const levels = [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3);
    return ["red", "green", "blue"][levels.findIndex((level) => level > 200)] ?? null;
"""


@pytest.fixture
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs Chromium and its driver, which `make test-all` installs")
    with chromium() as opened:
        yield opened


def test_it_plays_through_an_outage_and_a_restart(browser, model, video, tmp_path):
    def shows(colour):
        camera.picture = markers.picture((1280, 1280), **{colour: (160, 160, 320, 320)})
        until(lambda: browser.execute_script(_COLOUR, 0) == colour)

    def text(selector):
        return browser.execute_script(f"return document.querySelector('{selector}')?.innerText")

    def width():
        return browser.execute_script("return document.querySelector('video').videoWidth")

    with MjpegCamera(period=0.05) as camera:
        door = f'source = "{camera.url}"\nzones."<b>all" = [0, 0, 1, 0, 1, 1, 0, 1]'
        web = f'listen = {free_port()}\ntoken = "${{TOKEN}}"'
        config = write_config(tmp_path, model, {NAME: door, "yard": f'source = "{video}"'}, web=web)
        with Served("serve", config, TOKEN=TOKEN) as service:
            browser.get(service.url)
            browser.find_element("id", "token").send_keys(f"{TOKEN}\n")
            shows("red")
            shows("green")
            until(lambda: "entered <b>all" in text("#events"))
            assert text(".camera h2") == NAME and text(".counts").startswith("<b>all: ")
            assert not browser.find_elements("css selector", "img, b")
            errors = [
                one["message"] for one in browser.get_log("browser") if one["level"] == "SEVERE"
            ]
            assert [message for message in errors if "401" not in message] == []

            small = width()
            browser.find_element("css selector", ".picture").click()
            until(lambda: width() > small)
            shows("blue")
            browser.find_element("css selector", ".picture").click()

            camera.size = None
            until(lambda: text(".veil") == "Offline" and text("#summary") == "1 of 2 online")
            camera.size = 1, 1
            shows("red")
            until(lambda: not text(".veil"))
            assert service.stop() == 0
        until(lambda: text("#summary").startswith("No connection"))
        with Served("serve", config, TOKEN=TOKEN):
            shows("green")
            until(lambda: text("#summary") == "2 of 2 online")
