"""Real processes that are killed, run out of disk, or run at once."""

import itertools
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastal
from cli.test_campaign import INIT, X, contents, fill, ids_in, label_batch, run, start, status
from fastal.cli import main

# Children of a server that has done the imports start at once.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    ["pytest", "pandas", "fastal.cli", "fastal.campaign.steps", "fastal.learner.learner"]
)
DISK_CALLS = {"connect", "Connection.execute", "Connection.executemany", "fsync", "replace"}
ASK, TELL = "ask work.db -n 2 -o next.csv", "tell work.db batch.csv"


def child(line, prepare, *arguments):
    os.dup2(log := os.open("output.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(log, 2)
    prepare(*arguments)
    main(line.split())


def spawn(line, prepare, *arguments):
    process = CONTEXT.Process(target=child, args=(line, prepare, *arguments), daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(60)
    assert "Traceback" not in Path("output.log").read_text()
    return process.exitcode


def die_at_call(n, number=signal.SIGKILL):
    """Get a signal just before the nth call that could touch the disk."""
    calls = itertools.count()

    def watch(frame, event, function):
        is_counted = event == "c_call" and function.__qualname__ in DISK_CALLS
        if is_counted and next(calls) == n:
            os.kill(os.getpid(), number)

    sys.setprofile(watch)


def limit_files(n_bytes, handler):
    """Fail to write beyond a size. With the default handler, die there, in mid-commit."""
    signal.signal(signal.SIGXFSZ, handler)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, n_bytes))


def wait_at(barrier):
    barrier.wait(60)


@pytest.fixture(autouse=True)
def ten_told_and_ten_filled_in():
    start()
    label_batch(10)
    run("ask work.db -n 10 -o batch.csv")
    fill()
    shutil.copy("work.db", "before.db")


def check_and_rewind(line, code):
    """Check that a command happened wholly or not at all, and tell which."""
    summary = status()
    counts = summary["n_labelled"], summary["n_pending"]
    has_happened = counts != (10, 10)
    assert counts in ((10, 10), (10, 12) if line == ASK else (20, 0))
    assert has_happened or code != 0
    learner = fastal.Learner.load("work.db", X)
    assert (len(learner.labelled[0]), len(learner.pending)) == counts
    if Path("next.csv").exists():
        assert {*ids_in("next.csv"), *ids_in("batch.csv")} == set(learner.pending)
        Path("next.csv").unlink()
    Path("work.db-journal").unlink(missing_ok=True)
    shutil.copy("before.db", "work.db")
    return has_happened


@pytest.mark.parametrize("line", [ASK, TELL])
def test_killed_between_any_two_steps(line):
    outcomes = []
    while code := exit_code(spawn(line, die_at_call, len(outcomes))):
        assert code == -signal.SIGKILL
        outcomes.append(check_and_rewind(line, code))
    assert check_and_rewind(line, code)
    assert outcomes == sorted(outcomes) and set(outcomes) == {False, True}


@pytest.mark.parametrize("handler", [signal.SIG_IGN, signal.SIG_DFL], ids=["full", "killed"])
@pytest.mark.parametrize("line", [ASK, TELL])
def test_a_write_is_cut_short(line, handler):
    codes = set()
    for n_bytes in range(1000, Path("work.db").stat().st_size + 12_000, 4096):
        codes.add(code := exit_code(spawn(line, limit_files, n_bytes, handler)))
        assert check_and_rewind(line, code) == (code == 0)
    assert codes == {0, 1 if handler == signal.SIG_IGN else -signal.SIGXFSZ}


@pytest.mark.parametrize("handler", [signal.SIG_IGN, signal.SIG_DFL], ids=["full", "killed"])
def test_an_init_that_was_cut_short_can_be_run_again(handler):
    Path("work.db").unlink()
    assert exit_code(spawn(INIT, limit_files, 10_000, handler))
    for line in ("status work.db", "ask work.db"):
        assert "did not finish. Run that again" in run(line, 1).stderr
    run(INIT)
    assert run("ask work.db").stdout.count("=text") == 100


def test_a_killed_init_is_named_after_a_second_one_is_refused():
    Path("work.db").unlink()
    assert exit_code(spawn(INIT, limit_files, 10_000, signal.SIG_DFL))
    run(f"{INIT} --hide nothing", 1)
    assert "did not finish. Run that again" in run("status work.db", 1).stderr


@pytest.mark.parametrize(
    ("line", "n_bytes"),
    [
        ("init new.db --data wide.csv", 100_000),
        ("add plain.db wide.npy", 100_000),
        ("add plain.db wide.npy", 128 + 8 * 600 * 100 - 1),  # all but the file's last byte
        (TELL, 1000),
        ("predict work.db -o kept.csv", 1000),
        ("export work.db -o kept.npz", 1000),
        ("report work.db -o kept.png", 1000),
    ],
)
def test_a_full_disk_is_named_and_nothing_is_lost(line, n_bytes, rng):
    np.save("wide.npy", wide := rng.standard_normal((600, 100)))
    pd.DataFrame(wide).add_prefix("x").to_csv("wide.csv", index=False)
    np.save("first.npy", wide[:10])
    run("init plain.db --pool first.npy")
    if "kept" in line:
        run(line)
    before = contents()
    assert exit_code(spawn(line, limit_files, n_bytes, signal.SIG_IGN)) == 1
    assert "the disk is full" in Path("output.log").read_text()
    Path("output.log").unlink()
    assert contents() == before
    run(line)


def test_a_batch_that_finds_the_disk_full_can_be_written_later():
    # The sheet goes beyond the limit, and the campaign's pages that change do not.
    Path("texts.csv").write_text("text\n" + f"{'long ' * 400}\n" * len(X))
    run("init long.db --pool pool.npy --items texts.csv")
    process = spawn("ask long.db -o next.csv", limit_files, 100_000, signal.SIG_IGN)
    assert exit_code(process) == 1
    assert "fastal pending long.db --batch 1" in Path("output.log").read_text()
    assert not [*Path().glob("next.csv"), *Path().glob(".fastal-*")]
    run("pending long.db --batch 1 -o next.csv")
    assert len(ids_in("next.csv")) == status("long.db")["n_pending"] == 100


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="only Linux has this device")
@pytest.mark.parametrize("name", ["full.csv", "full.xlsx", "full.parquet"])
def test_a_sheet_on_a_full_disk(name):
    Path(name).symlink_to("/dev/full")
    assert exit_code(spawn(f"pending work.db -o {name}", int)) == 1
    assert "the disk is full" in Path("output.log").read_text()


def test_ctrl_c():
    assert exit_code(spawn(TELL, die_at_call, 10, signal.SIGINT)) == 130
    assert not check_and_rewind(TELL, 130)


def test_commands_at_once():
    lines = [TELL, TELL, "status work.db", *(f"ask work.db -n 10 -o {i}.csv" for i in range(4))]
    barrier = CONTEXT.Barrier(len(lines))
    processes = [spawn(line, wait_at, barrier) for line in lines]
    assert list(map(exit_code, processes)) == [0] * len(lines)
    learner = fastal.Learner.load("work.db", X)
    assert sorted(id_ for i in range(4) for id_ in ids_in(f"{i}.csv")) == list(learner.pending)
    assert (len(learner.labelled[0]), len(learner.pending)) == (20, 40)


def test_one_of_two_inits_at_once_wins():
    barrier = CONTEXT.Barrier(2)
    processes = [spawn(f"init new.db --pool pool.npy --seed {i}", wait_at, barrier) for i in (0, 1)]
    assert sorted(map(exit_code, processes)) == [0, 1]
    assert status("new.db")["n_rows"] == len(X)


@pytest.mark.parametrize("line", ["--help", "status work.db", "pending work.db"])
def test_quick_commands_need_neither_the_pool_nor_large_libraries(line):
    Path("pool.npy").unlink()
    command = [sys.executable, "-X", "importtime", "-m", "fastal", *line.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.stdout and "click" in imported
    assert not imported & {"scipy", "pandas", "matplotlib", "dask", "pyarrow"}


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "fastal", "pending", "work.db"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")
