import time

import pytest


@pytest.fixture
def report(benchmark, capsys):
    """Print a case's figures, and keep them in its ``extra_info``."""

    def show(**figures):
        benchmark.extra_info.update(figures)
        with capsys.disabled():
            print(f"\n{benchmark.name}:", *(f"{k}={v:.4g}" for k, v in figures.items()), end=" ")

    return show


@pytest.fixture
def compare(benchmark, report):
    """Time fastal, and report it beside a baseline's seconds for the same result."""

    def measure(function, baseline_seconds, rounds=2):
        time.sleep(0.3)  # until NumPy's BLAS threads stop spinning
        result = benchmark.pedantic(function, rounds=rounds)
        if benchmark.stats:
            fast, slow = benchmark.stats["min"], baseline_seconds(result)
            report(seconds=fast, baseline=slow, speedup=slow / fast)
        return result

    return measure
