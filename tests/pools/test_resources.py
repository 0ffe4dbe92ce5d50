"""Memory, signals, threads and processes. Most cases run in a fresh interpreter."""

import multiprocessing
import os
import pty
import signal
import subprocess
import sys
import textwrap
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import assert_greedy
from scipy import sparse

import fastal

ENDLESS = """
import numpy as np, fastal
X = np.random.default_rng(0).standard_normal((400_000, 64), np.float32)
X /= np.linalg.norm(X, axis=1)[:, None]
"""


def python(code):
    return [sys.executable, "-P", "-c", textwrap.dedent(code)]


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.resources
def test_a_million_rows_take_under_200_mb_extra():
    X = np.random.default_rng(0).random((1_000_000, 128), np.float32)
    assert peak_bytes(lambda: fastal.select(X, 40)) < 200e6


@pytest.mark.resources
def test_the_learner_takes_under_half_the_pool_with_77_classes(rng):
    X = rng.standard_normal((500_000, 128), np.float32)

    def one_round():
        learner = fastal.Learner(X, n_threads=2)
        learner.tell(range(1000), X[:1000, :77].argmax(axis=1))
        learner.ask(100)

    assert peak_bytes(one_round) < X.nbytes / 2


def test_a_short_wide_pool_gets_no_square_matrix(rng):
    X = rng.standard_normal((600, 2000), np.float32)
    X[5:] *= 1e-3
    assert peak_bytes(lambda: fastal.select(X, threshold=1)) < 2000 * 2000 * 8


def test_a_wide_sparse_pool_is_not_made_dense(rng):
    X = sparse.random_array((50, 30_000), density=0.002, format="csr", random_state=rng)
    assert peak_bytes(lambda: fastal.select(X, 20)) < 50 * 30_000 * 8 / 4


@pytest.mark.resources
@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA spares file mappings on Linux")
def test_a_mapped_file_is_streamed_under_a_memory_limit(tmp_path, rng):
    path = tmp_path / "pool.npy"
    X = np.lib.format.open_memmap(path, "w+", np.float16, (1_500_000, 256))
    block = rng.standard_normal((50_000, 256), np.float32).astype(np.float16)
    for number, start in enumerate(range(0, len(X), len(block))):
        X[start : start + len(block)] = np.roll(block, number, axis=1)
    X.flush()
    code = f"""
        import resource, numpy as np, fastal, scipy.optimize
        fastal.Learner, fastal.StagedLearner
        X = np.load({str(path)!r}, mmap_mode="r")
        used = next(int(l.split()[1]) for l in open("/proc/self/status") if "VmData" in l) * 1024
        resource.setrlimit(resource.RLIMIT_DATA, (used + 64 * len(X) + 300 * 10**6,) * 2)
        assert len(fastal.select(X, 30, n_threads=2).indices) == 30
        for learner in (
            fastal.Learner(X, n_threads=2),
            fastal.StagedLearner(X, schedule="simple", slack=0.5, n_threads=2),
        ):
            for _ in range(2):
                ids = learner.ask(300)
                learner.tell(ids, X[ids, 0] > 0)
            assert (learner.predict()[:9999] == (X[:9999, 0] > 0)).mean() > 0.7
    """
    subprocess.run(python(code), check=True)


@pytest.mark.resources
def test_more_than_two_billion_elements_are_indexed_correctly(tmp_path):
    # A file with holes: only the planted rows take up any disk.
    X = np.lib.format.open_memmap(tmp_path / "pool.npy", "w+", np.int8, (2**21 + 99, 1025))
    planted = [len(X) - 1, 2**21, 5]
    for column, row in enumerate(planted):
        X[row, -1 - column] = 9 - column
    assert X.size > 2**31
    picked = fastal.select(X, threshold=0.5)
    assert picked.indices.tolist() == planted
    np.testing.assert_allclose(picked.diversity, [9, 8, 7])


@pytest.mark.resources
def test_a_terminal_shows_progress_and_ctrl_c_stops_the_run():
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    command = python(ENDLESS + "fastal.select(X, 300_000)")
    with subprocess.Popen(command, stderr=terminal, env=environment) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"/300000" not in shown:
                shown += os.read(screen, 4096)
            process.send_signal(signal.SIGINT)
            while b"KeyboardInterrupt" not in shown:
                shown += os.read(screen, 4096)
            assert process.wait(30) == -signal.SIGINT
        finally:
            process.kill()
            os.close(screen)


def test_progress_reaches_a_callback_and_nothing_is_printed(rng, capsys):
    counts = []
    fastal.select(rng.standard_normal((5000, 8)), 300, progress=counts.append)
    assert len(counts) > 2 and counts == sorted(counts) and counts[-1] == 300
    assert capsys.readouterr() == ("", "")


def test_concurrent_calls_agree(rng):
    X = rng.standard_normal((300_000, 40), np.float32)
    expected = fastal.select(X, 60)
    with ThreadPoolExecutor(4) as threads:
        for picked in threads.map(lambda _: fastal.select(X, 60, n_threads=2), range(8)):
            np.testing.assert_array_equal(picked.indices, expected.indices)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_call_after_fork(rng):
    X = rng.standard_normal((600_000, 8), np.float32)
    expected = fastal.select(X, 30, n_threads=2).indices.tolist()
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(
        target=lambda: results.put(fastal.select(X, 30, n_threads=2).indices.tolist()), daemon=True
    ).start()
    assert results.get(timeout=120) == expected


def test_a_call_with_torch_loaded_and_busy(rng):
    torch = pytest.importorskip("torch")
    X = torch.from_numpy(rng.standard_normal((3000, 300))) @ torch.eye(300, dtype=torch.float64)
    assert_greedy(X.numpy(), fastal.select(X, 10))
