"""The page, in Chromium."""

import os
import shutil
import threading

import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from fastal.campaign.steps import Campaign
from fastal.web.desk import Desk

from .conftest import TRUTH, TWO_CLASSES, answers, until

MARKUP = '<img src=x onerror="document.title=1"><b>'


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, link, name="ann"):
        self.driver.get(link)
        until(lambda: self.is_shown("#welcome"))
        self.press(name, Keys.ENTER)
        return until(self.id)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        found = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.run(f"return {found}.map(e => e.textContent)", selector)

    def is_shown(self, selector):
        return bool(self.texts(selector))

    def id(self):
        return "".join(self.texts("#id"))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def answer(self, *keys):
        """Press keys for the item on the screen, wait until that is saved, and give its id."""
        id_ = until(self.id)
        self.press(*keys)
        until(lambda: self.is_shown("#saved.saved"))
        return id_


@pytest.fixture(scope="module")
def driver():
    path = shutil.which("chromedriver")
    assert path, "these tests need Chromium and its chromedriver"
    options = webdriver.ChromeOptions()
    for flag in (
        "headless",
        "no-sandbox",
        "disable-dev-shm-usage",
        "disable-background-networking",
    ):
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1200,800")
    # The browser cannot start under the sanitizers that `make sanitize` preloads.
    service = webdriver.ChromeService(path, env={**os.environ, "LD_PRELOAD": ""})
    with webdriver.Chrome(options, service) as driver:
        yield driver


@pytest.fixture
def page(driver, link_to):
    yield Page(driver)
    driver.get("about:blank")
    faults = [entry for entry in driver.get_log("browser") if entry["source"] != "network"]
    # A later server may get the same port, and this tab would remember its labeller.
    used = driver.current_window_handle
    driver.switch_to.new_window("tab")
    fresh = driver.current_window_handle
    driver.switch_to.window(used)
    driver.close()
    driver.switch_to.window(fresh)
    assert not faults


def test_one_key_labels_skips_or_undoes(page, init, link_to):
    page.open(link_to(init(*TWO_CLASSES)))
    first, second, third = page.answer("1"), page.answer("2"), page.answer(Keys.RIGHT)
    assert answers() == [(first, "high", "ann"), (second, "low", "ann")]
    assert page.texts("#count") == ["2 of 400 labelled, 1 skipped"]
    assert page.texts("#classes li") == ["high1", "low1"]
    page.answer(Keys.LEFT)
    assert page.id() == third
    page.answer(Keys.LEFT)
    assert page.texts("#content") == [f"text of {second}"] and len(answers()) == 1
    page.driver.find_element("css selector", "#choices button").click()
    until(lambda: answers()[1:] == [(second, "high", "ann")])
    page.run(
        "document.body.dispatchEvent(new KeyboardEvent('keydown', arguments[0]))",
        {"key": "1", "repeat": True, "bubbles": True},
    )
    assert page.id() == third


def test_the_next_item_does_not_wait_and_saved_means_saved(page, init, link_to, monkeypatch):
    first = page.open(link_to(init(*TWO_CLASSES)))
    take, may_write = Desk._take, threading.Event()
    monkeypatch.setattr(Desk, "_take", lambda *a: may_write.wait(60) and take(*a))
    page.press("1")
    assert page.id() not in ("", first) and page.texts("#saved") == ["Saving…"]
    page.press("2", "1")
    assert not answers()
    page.driver.refresh()  # with two labels that were never sent
    may_write.set()
    until(lambda: [label for _, label, _ in answers()] == ["high", "low", "high"])


def test_a_label_that_cannot_be_saved_says_so_and_is_tried_again(page, init, link_to, monkeypatch):
    def full(*arguments, **options):
        raise OSError("the disk is full")

    first = page.open(link_to(init(*TWO_CLASSES)))
    with monkeypatch.context() as patch:
        patch.setattr(Campaign, "answer", full)
        page.press("2")
        until(lambda: page.texts("#notice") == ["the disk is full"])
        page.press("1")
        assert page.texts("#saved") == ["1 not saved"]
    until(lambda: page.texts("#saved") == ["Saved: low"])
    assert answers() == [(first, "low", "ann")]


def test_typing_searches_many_classes(page, init, link_to):
    names = [f"{a}_{b}" for a in ("card", "top_up", "café") for b in ("lost", "fee", "late", "ok")]
    page.open(link_to(init(*(word for name in names for word in ("--class", name)))))
    page.press("fee CA")
    assert page.texts("#choices bdi") == ["card_fee", "café_fee"]
    page.answer(Keys.DOWN, Keys.ENTER)
    page.press("nothing", Keys.ENTER, Keys.LEFT, Keys.ESCAPE)
    page.answer("top up l", Keys.ENTER)
    page.answer("3")
    assert [label for _, label, _ in answers()] == ["café_fee", "top_up_lost", "card_late"]


def test_classes_can_be_made_and_markup_stays_text(page, init, link_to):
    link = link_to(init(columns=[MARKUP, "more"], cells=lambda _: [MARKUP, "שלום, עולם!"]))
    page.open(link, MARKUP)
    page.answer("zebra", Keys.ENTER)
    page.answer(MARKUP, Keys.ENTER)
    page.answer("1")
    assert [answer[1:] for answer in answers()] == [(c, MARKUP) for c in ("zebra", MARKUP, "zebra")]
    assert page.texts("dt, dd") == [MARKUP, MARKUP, "more", "שלום, עולם!"]
    assert not page.run("return document.querySelector('b, img[onerror]')")
    assert page.run("return document.querySelector('dl > :last-child dd').matches(':dir(rtl)')")
    loaded = page.run("return performance.getEntriesByType('resource').map(e => e.name)")
    assert loaded and all(address.startswith(link) for address in loaded)


def test_tags_are_toggled_and_may_be_none(page, init, link_to):
    page.open(link_to(init("--task", "multilabel", *TWO_CLASSES, "--class", "odd")))
    page.answer("3", "1", "2", "2", Keys.ENTER)
    page.answer(Keys.LEFT)
    assert page.texts("[aria-pressed=true] bdi") == ["high", "odd"]
    page.answer(Keys.ENTER)
    page.answer(Keys.ENTER)
    assert [label for _, label, _ in answers()] == [("high", "odd"), ()]


def test_numbers_are_typed_and_a_doubtful_one_is_not_taken(page, init, link_to):
    page.open(link_to(init("--task", "regression")))
    page.press("1,200", Keys.ENTER, Keys.ESCAPE, Keys.ENTER)
    for text in ("-1.5e2", "0,25", "0"):
        page.answer(text, Keys.ENTER)
    assert [label for _, label, _ in answers()] == [-150, 0.25, 0]


def test_the_likeliest_class_comes_first_with_its_own_key(page, init, link_to):
    campaign = init(*TWO_CLASSES)
    campaign.answer(list(TRUTH)[:100], list(TRUTH.values())[:100])
    page.open(link_to(campaign))
    firsts = set()
    for _ in range(12):
        firsts.add(page.texts("#choices button")[0])
        page.answer(Keys.RIGHT)
    assert firsts == {"1highlikeliest", "2lowlikeliest"}


def test_a_met_goal_offers_the_labels(page, init, link_to):
    page.open(link_to(init(*TWO_CLASSES, "--max-error", 0.3)))
    assert page.texts("#aim") == ["Goal: at most 30% wrong"]
    while until(lambda: page.is_shown("#result") or page.id()) is not True:
        page.answer("1" if TRUTH[page.id()] == "high" else "2")
    assert page.texts("#pause-title") == ["The goal is met"]
    text = page.run("return fetch(document.querySelector('#result').href).then(r => r.text())")
    assert len(text.splitlines()) == 1 + len(TRUTH)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_pictures_are_shown(suffix, page, init, link_to, tmp_path, monkeypatch):
    Image.new("RGB", (31, 17), "teal").save(path := tmp_path / f"picture{suffix}")
    monkeypatch.setattr(
        "fastal.campaign.record.Record._images", lambda _, rows, ids: [path] * len(ids)
    )
    page.open(link_to(init()))
    until(lambda: page.run("return document.querySelector('#content img').naturalWidth") == 31)


def test_a_long_text_fits_a_phone_in_either_theme(page, init, link_to):
    phone = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        page.open(link_to(init(*TWO_CLASSES, cells=lambda _: ["x" * 500 + " word" * 2000])))
        assert page.run("return document.documentElement.scrollWidth") <= 360
        assert (
            page.run("return document.querySelector('#skip').getBoundingClientRect().bottom") <= 640
        )
        page.press(Keys.PAGE_DOWN)
        assert page.run("return document.querySelector('#content').scrollTop") > 0
        colour = "return getComputedStyle(document.body).backgroundColor"
        before = page.run(colour)
        page.driver.find_element("id", "theme").click()
        assert page.run(colour) != before
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
