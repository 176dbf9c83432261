import zlib

import numpy as np
import pytest

from litejit.native import available_targets


@pytest.fixture
def rng(request):
    """A generator that gives a test the same numbers on every run, and each test different ones."""
    return np.random.default_rng(zlib.crc32(request.node.nodeid.encode()))


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LITEJIT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(params=available_targets())
def target(request, monkeypatch):
    """Runs a test on the evaluator and on each target that this CPU supports."""
    monkeypatch.setenv("LITEJIT_TARGET", request.param)
    return request.param


def pytest_addoption(parser):
    parser.addoption("--more-cases", type=int, default=1, metavar="N", help="run N times as many random cases")


def pytest_configure(config):
    config.addinivalue_line("markers", "cases(count): repeats a test, each time with other numbers from `rng`")


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("cases"):
        metafunc.parametrize("case", range(marker.args[0] * metafunc.config.getoption("--more-cases")))


@pytest.fixture(autouse=True)
def case():
    """The number of a repetition of a test that is marked `cases`."""
    return 0
