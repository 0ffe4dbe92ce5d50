import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from fastal._native import screen

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("embeds"):
        pytest.importorskip("onnxruntime")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=screen.instruction_sets())
def instruction_set(request):
    screen.use_instruction_set(request.param)
    yield request.param
    screen.use_instruction_set(screen.instruction_sets()[0])
