"""The desk and its guards, through HTTP."""

import csv
import http.client
import io
import json
import re
import resource
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
from contextlib import ExitStack, closing, contextmanager
from itertools import count, permutations
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from fastal import FastalError, Learner
from fastal.campaign.steps import Campaign
from fastal.web import desk, loans, serve

from .conftest import N_ROWS, TRUTH, TWO_CLASSES, answers, command, until

TABS = count()


class Tab:
    """What the page does, without a browser. ``to`` is an application or a link."""

    def __init__(self, to, name):
        self.to, self.name, self.tab, self.numbers = to, name, str(next(TABS)), count(1)

    def sync(self, *steps, **wishes):
        body = {"tab": self.tab, "name": self.name, "steps": steps, **wishes}
        if isinstance(self.to, str):
            headers = {"Content-Type": "application/json"}
            request = urllib.request.Request(f"{self.to}sync", json.dumps(body).encode(), headers)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as reply:
                return json.load(reply)
        reply = self.to.test_client().post("/token/sync", json=body)
        assert reply.status_code == 200, reply.text
        return reply.json

    def step(self, action, id_, label=None):
        return {"number": next(self.numbers), "action": action, "id": id_, "label": label}

    def settled(self):
        return until(lambda: (state := self.sync()) and not state["is_dealing"] and state)

    def ids(self):
        return [item["id"] for item in self.settled()["items"]]

    def label(self, ids):
        return self.sync(*(self.step("label", id_, TRUTH[id_]) for id_ in ids))


def test_people_get_rows_of_their_own_and_each_label_has_its_name(init, app_for):
    app = app_for(init(*TWO_CLASSES))
    command("ask", "work.db", "-n", 30, "-o", "sheet.csv")
    seen = set(re.findall(r"r\d+", Path("sheet.csv").read_text()))
    tabs, expected = [Tab(app, name) for name in ("ann", "bob", "ann")], []
    for _ in range(3):
        for tab, ids in [(tab, tab.ids()) for tab in tabs]:
            assert ids and seen.isdisjoint(ids)
            seen.update(ids)
            tab.label(ids)
            expected += [(id_, TRUTH[id_], tab.name) for id_ in ids]
            assert answers() == expected


def test_a_step_that_is_sent_again_is_taken_once(init, app_for):
    ann = Tab(app_for(init(*TWO_CLASSES)), "ann")
    first = ann.ids()[0]
    steps = ann.step("label", first, "low"), ann.step("unlabel", first)
    ann.sync(*steps)
    assert ann.sync(steps[0])["items"][0]["id"] == first and not answers()


def test_an_undone_skip_is_no_skip_and_stays_in_hand(init, app_for):
    ann = Tab(app_for(init(*TWO_CLASSES)), "ann")
    first = ann.ids()[0]
    assert ann.sync(ann.step("skip", first))["n_skipped"] == 1
    assert ann.sync(ann.step("unskip", first))["n_skipped"] == 0
    assert ann.ids()[0] == first


@pytest.mark.parametrize("ending", ["closed", "silent"])
def test_steps_that_outlive_their_tab_undo_no_correction(ending, init, app_for, monkeypatch):
    campaign = init(*TWO_CLASSES)
    ann = Tab(app_for(campaign), "ann")
    first = ann.ids()[0]
    steps = [ann.step("label", first, "low"), ann.step("unlabel", first)]
    ann.sync(*steps, ann.step("label", first, "high"), leave=ending == "closed")
    monkeypatch.setattr(desk, "GONE_SECONDS", 0)
    monkeypatch.setattr(loans, "GRACE_SECONDS", 0)
    until(lambda: not campaign.pending().ids)
    for late in (steps[:1], steps):
        ann.sync(*late)
        assert answers() == [(first, "high", "ann")]


def test_steps_end_the_same_in_any_order(init, app_for):
    ann, expected = Tab(app_for(init(*TWO_CLASSES)), "ann"), {}
    ids = ann.ids()
    for id_, other, order in zip(ids[:6], ids[6:], permutations(range(3)), strict=True):
        expected |= {other: "low", id_: "high"}
        overtaken = ann.step("label", other, "low")
        steps = (
            ann.step("label", id_, "low"),
            ann.step("unlabel", id_),
            ann.step("label", id_, "high"),
        )
        for step in (*(steps[place] for place in order), overtaken):
            ann.sync(step)
    assert {id_: label for id_, label, _ in answers()} == expected


def test_a_late_step_undoes_nothing_that_was_done_elsewhere(init, app_for):
    campaign = init(*TWO_CLASSES)
    app = app_for(campaign)
    old = Tab(app, "ann")
    first, second, *_ = old.ids()
    old.sync(leave=True)
    Tab(app, "ann").label([first, second])
    wrong = "low" if TRUTH[first] == "high" else "high"
    state = old.sync(old.step("label", first, wrong), old.step("label", second, "low"))
    old.sync(old.step("unlabel", second), leave=True)
    assert answers() == [(id_, TRUTH[id_], "ann") for id_ in (first, second)]
    assert "labelled elsewhere" in state["refused"]["1"]


def test_a_late_skip_or_its_undo_leaves_another_persons_row_alone(init, app_for):
    campaign = init(*TWO_CLASSES)
    ann = Tab(app_for(campaign), "ann")
    first, second, *_ = ann.ids()
    ann.sync(ann.step("skip", first))
    campaign.release([first, second])
    campaign.issue(N_ROWS, by="bob")
    state = ann.sync(ann.step("unskip", first), ann.step("skip", second))
    assert {first, second} <= set(campaign.pending(by="bob").ids)
    assert list(state["refused"]) == ["2", "3"]


def test_a_refusal_is_repeated_if_its_reply_was_lost(init, app_for):
    ann = Tab(app_for(init(*TWO_CLASSES)), "ann")
    step = ann.step("label", ann.ids()[0], "hgih")
    ann.sync(step)
    assert "'hgih' is not a class" in ann.sync(step)["refused"]["1"]


@pytest.mark.parametrize("options", [(), ("--max-error", 0.1), ("--staged",)])
def test_a_row_whose_skip_is_undone_goes_to_nobody_else(options, init, app_for, monkeypatch):
    campaign = init(*TWO_CLASSES, *options)
    ann = Tab(app_for(campaign), "ann")
    first = ann.ids()[0]
    ann.sync(ann.step("skip", first), ann.step("unskip", first))
    assert first not in campaign.issue(N_ROWS, by="bob").ids
    assert first in campaign.pending(by="ann").ids
    monkeypatch.setattr(loans, "GRACE_SECONDS", 0)
    ann.sync(leave=True)
    until(lambda: not campaign.pending(by="ann").ids)


@pytest.mark.parametrize("action", ["skip", "label"])
def test_a_second_look_that_is_undone_goes_to_nobody_else(action, init, app_for):
    campaign = init(*TWO_CLASSES)
    campaign.answer(TRUTH, list(TRUTH.values()), by="bob")
    ann = Tab(app_for(campaign), "ann")
    ann.sync(review=True)
    first = ann.ids()[0]
    item = ann.sync(ann.step(action, first, "low"), ann.step(f"un{action}", first))["items"][0]
    assert first not in campaign.issue(N_ROWS, by="cy", kind="review").ids
    assert (item["id"], item["is_check"]) == (first, True)
    ann.label([first])
    assert answers()[N_ROWS:] == [(first, TRUTH[first], "ann")]


def test_a_refused_label_is_named_and_the_next_is_kept(init, app_for):
    ann = Tab(app_for(init(*TWO_CLASSES)), "ann")
    first, second, *_ = ann.ids()
    state = ann.sync(ann.step("label", first, "hgih"), ann.step("label", second, "low"))
    assert "'hgih' is not a class" in state["refused"]["1"] and state["items"][0]["id"] == first
    assert answers() == [(second, "low", "ann")]


def test_a_new_class_that_a_sheet_would_confuse_is_refused(init, app_for):
    ann = Tab(app_for(init()), "ann")
    first, second, *_ = ann.ids()
    state = ann.sync(ann.step("label", first, "1.1"), ann.step("label", second, "1.10"))
    assert "spreadsheet" in state["refused"]["2"] and state["classes"] == [["1.1", 1]]


def test_labels_are_saved_while_a_batch_is_being_chosen(init, app_for, monkeypatch):
    ann = Tab(app_for(init(*TWO_CLASSES)), "ann")
    ids, ask, is_asking, may_end = ann.ids(), Learner.ask, threading.Event(), threading.Event()

    def slow_ask(*arguments, **options):
        is_asking.set()
        may_end.wait(60)
        return ask(*arguments, **options)

    monkeypatch.setattr(Learner, "ask", slow_ask)
    state = ann.label(ids)
    assert is_asking.wait(60)
    state = ann.label(item["id"] for item in state["items"])
    assert state["is_dealing"] and len(answers()) == desk.MIN_BATCH
    may_end.set()
    assert ann.ids()


def test_a_command_run_meanwhile_is_followed(init, app_for):
    ann = Tab(app_for(init(*TWO_CLASSES)), "ann")
    first, second, *_ = ann.ids()
    Path("sheet.csv").write_text(f"id,label\n{first},low\n")
    command("tell", "work.db", "sheet.csv")
    assert ann.ids()[0] == second
    command("classes", "work.db", "--rename", "low", "small")
    state = ann.sync(ann.step("label", second, "low"))
    assert state["classes"] == [["high", 0], ["small", 2]]


def test_rows_wait_a_while_for_their_holder_and_then_go_back(init, app_for, monkeypatch):
    campaign = init(*TWO_CLASSES)
    app, in_a_sheet = app_for(campaign), campaign.issue(3, by="ann").ids
    ann = Tab(app, "ann")
    ids = ann.ids()
    assert ids[:3] == in_a_sheet
    ann.sync(leave=True)
    reloaded = Tab(app, "ann")
    assert reloaded.ids() == ids
    monkeypatch.setattr(loans, "GRACE_SECONDS", 0)
    reloaded.sync(leave=True)
    until(lambda: campaign.pending().ids == in_a_sheet)


def test_a_goal_is_reached_with_blind_audit_rows_and_the_labels_are_offered(init, app_for):
    campaign = init(*TWO_CLASSES, "--max-error", 0.1)
    app = app_for(campaign)
    ann, shown = Tab(app, "ann"), []
    while not (state := ann.settled())["done"]:
        assert state["items"]
        shown += state["items"]
        ann.label(item["id"] for item in state["items"])
    checks = [item for item in shown if item["is_check"]]
    suggested = [item for item in shown if item["likeliest"]]
    assert checks and not any(item["likeliest"] for item in checks)
    assert sum(item["likeliest"][0] == TRUTH[item["id"]] for item in suggested) >= 0.8 * len(
        suggested
    )
    assert not state["items"] and len(shown) < N_ROWS / 2
    until(lambda: not campaign.pending().ids)
    with app.test_client().get("/token/labels.csv") as reply:
        rows = csv.DictReader(io.StringIO(reply.data.decode("utf-8-sig")))
        assert {row["id"]: row["label"] for row in rows} == TRUTH


def test_second_opinions_and_reviews_are_blind_and_go_to_someone_else(init, app_for):
    app = app_for(init(*TWO_CLASSES, "--overlap", 0.5))
    ann, bob = Tab(app, "ann"), Tab(app, "bob")
    for _ in range(3):
        ann.label(ann.ids())
    own = {id_ for id_, _, _ in answers()}
    assert len(own) == 36
    ann.sync(review=True)
    assert own.isdisjoint(ann.ids()) and "no label" in ann.sync()["notice"]
    for wish in (False, True):
        bob.sync(review=wish)
        again = [item for item in bob.settled()["items"] if item["id"] in own]
        assert again and all(item["is_check"] and not item["likeliest"] for item in again)
        bob.label(item["id"] for item in again)
        assert answers()[-1] == (again[-1]["id"], TRUTH[again[-1]["id"]], "bob")


def test_a_pool_that_is_all_labelled_can_be_reviewed(init, app_for):
    campaign = init(*TWO_CLASSES)
    campaign.answer(TRUTH, ["low" if id_ == "r0" else TRUTH[id_] for id_ in TRUTH], by="bob")
    ann = Tab(app_for(campaign), "ann")
    assert TRUTH["r0"] == "high" and not ann.ids()
    ann.sync(review=True)
    assert ann.ids()[0] == "r0"


def test_a_staged_run_is_labelled_to_its_end(init, app_for):
    ann = Tab(app_for(init(*TWO_CLASSES, "--staged", "--schedule", "simple")), "ann")
    while not (state := ann.settled())["done"]:
        assert state["items"]
        ann.label(item["id"] for item in state["items"])
    assert 0 < len(answers()) < N_ROWS


def test_a_failure_to_choose_is_shown(init, app_for, monkeypatch):
    def refuse(*arguments):
        raise FastalError("too many rows were skipped")

    monkeypatch.setattr(Campaign, "issue", refuse)
    assert Tab(app_for(init()), "ann").settled()["notice"] == "too many rows were skipped"


def test_every_path_needs_the_token_and_refuses_other_sites(init, app_for):
    client = app_for(init(*TWO_CLASSES)).test_client()
    step = {"number": 1, "action": "label", "id": "r0", "label": "low"}
    body = {"tab": "t", "name": "eve", "steps": [step]}
    foreign = [
        {"Origin": "http://example.test"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "example.test"},
    ]
    for path in ("", "static/page.js", "image?id=r0", "labels.csv", "sync"):
        options = {"method": "POST", "json": body} if path == "sync" else {}
        for prefix in ("/", "/tokem/", "/tokén/"):
            assert client.open(prefix + path, **options).status_code == 403
        for headers in foreign:
            assert client.open(f"/token/{path}", headers=headers, **options).status_code == 403
    assert client.post("/token/sync", data=json.dumps(body)).status_code == 415
    assert not answers()
    from_a_chat = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    with client.get("/token/", headers=from_a_chat) as page:
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
        assert page.status_code == 200 and "Access-Control-Allow-Origin" not in page.headers


def test_no_other_file_is_served(init, app_for):
    client = app_for(init()).test_client()
    for path in ("image?id=r0", "image?id=items.csv", "static/..%2Fdesk.py", "work.db"):
        assert client.get(f"/token/{path}").status_code in (400, 404)


@pytest.mark.parametrize(
    "body",
    [
        [],
        {"tab": "t", "name": " "},
        {"tab": [], "name": "ann"},
        {"tab": "t", "name": "ann", "steps": [3]},
        {"tab": "t", "name": "ann", "steps": [{"number": 1, "action": "drop", "id": "r0"}]},
    ],
)
def test_a_malformed_request_is_refused(body, init, app_for):
    assert app_for(init()).test_client().post("/token/sync", json=body).status_code == 400


def test_a_port_in_use_is_named(init):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(FastalError, match="port"):
        serve(init(), port=taken.getsockname()[1], open_browser=False)


@contextmanager
def running(**options):
    words = [sys.executable, "-m", "fastal", "label", "work.db", "--port", "0", "--no-browser"]
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(words, **options) as server:
        try:
            yield server, re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
        finally:
            server.kill()


@pytest.mark.resources
def test_a_killed_server_loses_nothing_and_a_stopped_one_frees_its_rows(init):
    campaign = init(*TWO_CLASSES)
    with running() as (_, old_link):
        ann = Tab(old_link, "ann")
        ids = ann.ids()
        ann.label(ids[:2])
    assert [id_ for id_, _, _ in answers()] == ids[:2]
    with running() as (server, link):
        assert link.split("/")[3] != old_link.split("/")[3]
        assert Tab(link, "ann").ids()[:10] == ids[2:]
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
    assert not campaign.pending().ids


def test_fifty_browsers_each_keep_six_connections(init):
    def as_on_macos():
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        )

    init(*TWO_CLASSES)
    with running(preexec_fn=as_on_macos) as (_, link), ExitStack() as stack:
        address = urlsplit(link)
        for _ in range(50 * 6):
            connection = http.client.HTTPConnection(address.netloc, timeout=20)
            stack.enter_context(closing(connection)).request("GET", f"{address.path}static/dom.js")
            assert connection.getresponse().read()
        ann = Tab(link, "ann")
        ann.label(ids := ann.ids()[:1])
    assert [id_ for id_, _, _ in answers()] == ids
