"""1,000 picks from mapped files and from Dask workers, beside the same rows in memory.

It takes 6 GB of temporary disk and 12 GB of memory, on Linux.
"""

import pickle
import resource
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from baseline import make_pool, seconds
from distributed import Client, LocalCluster, wait

import fastal
from fastal.selector import driver
from fastal.selector.shard import Shard

N_PICKS, PAGE = 1000, 4096


@pytest.fixture(scope="module", params=[10**6, 10**7])
def path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("scale") / "pool.npy"
    np.save(path, make_pool("clustered", request.param, 128))
    yield path
    path.unlink()


@contextmanager
def memory_limit(n_bytes):
    """Allow the process so much more memory of its own; mapped files do not count."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    before = resource.getrlimit(resource.RLIMIT_DATA)
    used = int(status["VmData"].split()[0]) * 1024
    resource.setrlimit(resource.RLIMIT_DATA, (used + n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@pytest.mark.benchmark(group="scale: mapped file")
@pytest.mark.parametrize("slack", [0, 0.05, 0.2])
def test_mapped(compare, report, monkeypatch, path, slack):
    X = np.load(path, mmap_mode="r")

    def select(rows):
        return fastal.select(rows, N_PICKS, slack=slack)

    def limited():
        with memory_limit(64 * len(X) + 300 * 10**6):
            return select(X)

    picked = compare(limited, lambda _: seconds(select, np.load(path), repeats=2))
    assert len(set(picked.indices)) == N_PICKS

    # The share of rows, and of pages, that each round needs. The compact copy serves some.
    shares, offer = [(1, 1)], Shard.offer

    def counting(shard, request):
        if request.metric.count:
            due = shard.bounds >= request.floor
            shares.append((due.mean(), due.reshape(-1, PAGE // X[0].nbytes).any(axis=1).mean()))
        return offer(shard, request)

    monkeypatch.setattr(Shard, "offer", counting)
    select(X)
    row_passes, page_passes = np.sum(shares, axis=0)
    report(rounds=len(shares), row_passes=row_passes, page_passes=page_passes)


@pytest.mark.benchmark(group="scale: Dask")
@pytest.mark.parametrize("n_rows", [40_000, 10**6, 4 * 10**6])
def test_dask(compare, report, monkeypatch, tmp_path, n_rows):
    X, path, step = make_pool("clustered", n_rows, 128), tmp_path / "pool.npy", n_rows // 8
    np.save(path, X)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        blocks = client.map(
            lambda at: np.array(np.load(path, mmap_mode="r")[at : at + step]),
            range(0, n_rows, step),
        )
        wait(blocks)
        path.unlink()
        pool = da.concatenate([da.from_delayed(block, (step, 128), X.dtype) for block in blocks])
        picked = compare(
            lambda: fastal.select(pool, N_PICKS),
            lambda _: seconds(lambda: fastal.select(X, N_PICKS, n_threads=2), repeats=2),
        )
        assert len(set(picked.indices)) == N_PICKS

        sent, received, make_request, merge = [], [], driver.Request, driver.merge

        def request(*fields):
            sent.append(len(pickle.dumps(fields)))
            return make_request(*fields)

        def merging(offers, size):
            received.extend(offer.rows.nbytes + offer.tickets.nbytes for offer in offers)
            return merge(offers, size)

        monkeypatch.setattr(driver, "Request", request)
        monkeypatch.setattr(driver, "merge", merging)
        fastal.select(pool, N_PICKS)
        report(rounds=len(sent), bytes_out=np.mean(sent), bytes_back=np.mean(received))
