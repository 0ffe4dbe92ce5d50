"""`select` beside plain NumPy, whose time is scaled up from its first 40 picks.

Each case prints both times and the speed-up.
"""

import os
from functools import lru_cache

import numpy as np
import pytest
from baseline import make_pool, make_tfidf, numpy_greedy, scaled, scipy_greedy, seconds
from scipy import sparse

import fastal
from fastal._native import screen

pool = lru_cache(1)(make_pool)

HEADLINE = [
    ("clustered", 1_000_000, 128, 1000),
    ("gaussian", 1_000_000, 128, 1000),
    ("sphere", 1_000_000, 128, 1000),
    ("clustered", 500_000, 768, 1000),
    ("clustered", 1_000_000, 16, 1000),
    ("clustered", 2000, 64, 50),
]
ODDITIES = {
    "Fortran order": np.asfortranarray,
    "half duplicated": lambda X: np.vstack([X[::2], X[::2]]),
    "all the same": lambda X: np.repeat(X[:1], len(X), axis=0),
    "sorted by length": lambda X: X * np.linspace(0.1, 3, len(X), dtype=np.float32)[:, None],
    "heavy tails": lambda X: X * np.random.default_rng(0).pareto(1.5, (len(X), 1)).astype("f4"),
    "scales from 1 to 1,000": lambda X: X * np.logspace(0, 3, X.shape[1], dtype=np.float32),
}


@pytest.fixture
def race(benchmark, compare, request):
    benchmark.group = "select: " + request.node.originalname.removeprefix("test_")

    def run(X, n_picks, for_numpy=None, **options):
        rows = X if for_numpy is None else for_numpy
        picked = compare(
            lambda: fastal.select(X, n_picks, **options),
            lambda _: scaled(numpy_greedy, rows, n_picks, 40 if rows.size > 10**6 else 1000),
            rounds=3 if X.size > 10**6 else 30,
        )
        assert len(set(picked.indices)) == n_picks

    return run


@pytest.mark.parametrize("instructions", screen.instruction_sets())
@pytest.mark.parametrize("case", HEADLINE, ids=lambda case: ":".join(map(str, case)))
def test_headline(race, case, instructions):
    screen.use_instruction_set(instructions)
    try:
        race(pool(*case[:3]), case[3])
    finally:
        screen.use_instruction_set(screen.instruction_sets()[0])


@pytest.mark.parametrize("n_columns", [384, 1536, 3072])
def test_embedding_widths(race, n_columns):
    race(pool("clustered", 3 * 10**8 // n_columns, n_columns), 1000)


@pytest.mark.parametrize("path", os.environ.get("FASTAL_POOLS", "").split())
def test_own_pools(race, path):
    """FASTAL_POOLS lists .npy files of float32 rows."""
    race(np.load(path), 1000)


@pytest.mark.parametrize("n_rows", [100, 10**4, 10**5, 10**6, 10**7])
def test_rows(race, n_rows):
    race(pool("clustered", n_rows, 64), 100)


@pytest.mark.parametrize("n_columns", [2, 4, 32, 256, 1024, 4096])
@pytest.mark.parametrize("kind", ["gaussian", "sphere"])
def test_columns(race, kind, n_columns):
    race(pool(kind, min(10**6, 10**8 // n_columns), n_columns), 300)


@pytest.mark.parametrize("n_picks", [1, 10, 100, 1000, 20_000])
def test_picks(race, n_picks):
    race(pool("clustered", 300_000, 128), n_picks)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8"])
def test_dtype(race, dtype):
    X = (pool("clustered", 300_000, 128) * (100 if dtype == "int8" else 1)).astype(dtype)
    race(X, 300, X.astype(np.promote_types(dtype, np.float32)))  # BLAS has no narrower type


@pytest.mark.parametrize("oddity", ODDITIES)
def test_oddities(race, oddity):
    race(ODDITIES[oddity](pool("clustered", 300_000, 128)), 300)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_threads(race, n_threads):
    race(pool("clustered", 1_000_000, 128), 1000, n_threads=n_threads)


@pytest.mark.benchmark(group="select: serial share")
@pytest.mark.parametrize(
    "case",
    [(1_000_000, 128, 1000), (1_000_000, 128, 5000), (500_000, 768, 1000), (300_000, 384, 5000)],
    ids=str,
)
def test_serial_share(benchmark, report, case):
    """One thread takes twice as long as two over the shared jobs, and as long over the rest."""
    X, shares = pool("clustered", *case[:2]), []

    def run():
        before = screen.shared_seconds()
        total = seconds(lambda: fastal.select(X, case[2], n_threads=2))
        shared = screen.shared_seconds() - before
        shares.append((total - shared) / (total + shared))

    benchmark.pedantic(run, rounds=3)
    report(serial_share=np.median(shares))


@pytest.mark.parametrize("n_columns", [4, 64])
def test_copies(race, n_columns):
    race(
        pool("gaussian", 20, n_columns)[np.random.default_rng(0).integers(20, size=20_000)], 20_000
    )


@pytest.mark.parametrize("n_rows", [20_000, 200_000, 1_000_000])
@pytest.mark.parametrize("n_columns", [2, 3])
def test_near_ties(race, n_rows, n_columns):
    race(pool("sphere", n_rows, n_columns), 300)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's float32 scores fall apart
@pytest.mark.parametrize("case", [(128, 100), (20, 100), (20, 20)], ids=str)
def test_bad_scales(race, case):
    race(pool("gaussian", 100_000, case[0]) * np.logspace(0, 6, case[0], dtype="f4"), case[1])


@pytest.mark.benchmark(group="select: sparse")
@pytest.mark.parametrize("n_columns", [128, 1000])
def test_density(compare, n_columns):
    """A quarter of the values are stored. The baseline is fastal on the same rows, dense."""
    X = pool("gaussian", 5 * 10**7 // n_columns, n_columns)
    X = X * (np.random.default_rng(0).random(X.shape, np.float32) < 0.25)
    rows = sparse.csr_array(X)
    compare(lambda: fastal.select(rows, 300), lambda _: seconds(fastal.select, X, 300, repeats=2))


@pytest.mark.parametrize("slack", [0.01, 0.05])
def test_slack(race, slack):
    race(pool("clustered", 1_000_000, 128), 1000, slack=slack)


def test_few_candidates(race):
    X = pool("clustered", 1_000_000, 128)
    race(X, 100, X[::200].copy(), candidates=np.arange(0, len(X), 200))


@pytest.mark.benchmark(group="select: sparse")
def test_sparse(compare):
    X = make_tfidf(200_000, 50_000, 50)
    picked = compare(lambda: fastal.select(X, 500), lambda _: seconds(scipy_greedy, X, 500))
    assert len(set(picked.indices)) == 500
