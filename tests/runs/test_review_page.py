"""The report's review, in a real browser."""

import os
import shutil

import pytest

import keras_craug as craug
from tests import helpers

webdriver = pytest.importorskip("selenium.webdriver")
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

CLASSES = {"blue": "=1+1", "green": '<img src=x onerror="document.title=1">', "red": "__proto__"}
NAMES = ["<script>document.title=1<!--", 'a,"b"\'; c', "@two\nlines", "caf\udce9 é"]


@pytest.fixture
def browser(tmp_path):
    program, driver = map(shutil.which, ("chromium", "chromedriver"))
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = ["headless", "disable-gpu", "disable-quic", "disable-background-networking"]
    flags += ["disable-component-update", "disable-sync", f"user-data-dir={tmp_path / 'profile'}"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def test_decisions_survive_a_reload_and_train_the_next_run(browser, tmp_path, no_export):
    data = helpers.write_pictures(tmp_path / "data/train")
    helpers.write_pictures(tmp_path / "data/test", 3, seed=1)
    for n, name in enumerate(NAMES):
        (data / f"red/{n}.png").rename(data / f"green/{name}.png")
    for folder in [*data.parent.glob("*/*")]:
        folder.rename(folder.with_name(CLASSES[folder.name]))
    spare = helpers.write_pictures(tmp_path / "spare", 1, seed=2)
    craug.train(data.parent, tmp_path / "first", unlabeled=spare, stages="probe", augment="none")
    assert len(helpers.rows(tmp_path / "first/to_label.csv")) == 3

    browser.get((tmp_path / "first/report.html").as_uri())
    cards = browser.find_elements("css selector", ".card")
    cards[0].find_element("name", "accept").click()
    # Each decision moves on. Drop one, undo a second, relabel it from the list, and keep the next.
    keys = webdriver.Keys
    webdriver.ActionChains(browser).send_keys(
        "dd", keys.LEFT, "ur=", keys.ENTER, keys.RIGHT, "k"
    ).perform()
    cards[-1].find_element("tag name", "select").click()
    cards[-1].find_elements("tag name", "option")[2].click()
    browser.refresh()
    outputs = [x.get_property("value") for x in browser.find_elements("tag name", "output")]
    assert outputs[:5] == ["now __proto__", "dropped", "now =1+1", "kept", ""]
    assert (outputs[-1], browser.title) == ("now =1+1", "first: CR-Aug report")
    assert browser.execute_script(
        "return [...document.images].every(x => x.src.startsWith('data:'))"
    )
    assert [x for x in browser.get_log("browser") if x["level"] == "SEVERE"] == []

    browser.find_element("id", "save").click()
    WebDriverWait(browser, 60).until(lambda _: (tmp_path / "corrections.csv").exists())
    assert '"\'=1+1"' in (tmp_path / "corrections.csv").read_text(encoding="utf-8")
    going_on = {"from_": tmp_path / "first", "corrections": tmp_path / "corrections.csv"}
    found = craug.train(data.parent, tmp_path / "second", unlabeled=spare, **going_on)[
        "corrections"
    ]
    assert (found["relabelled"], found["dropped"], found["confirmed"]) == (3, 1, 1)
    browser.get((tmp_path / "second/report.html").as_uri())
    assert browser.find_element("id", "count").get_property("textContent") == "5 decided."


def test_sounds_can_be_played(browser, audio_run):
    browser.get((audio_run / "report.html").as_uri())
    browser.find_element("css selector", ".card figcaption").click()
    webdriver.ActionChains(browser).send_keys("p").perform()
    player = browser.find_element("tag name", "audio")
    assert 0.3 < WebDriverWait(browser, 60).until(lambda _: player.get_property("duration")) < 0.7
