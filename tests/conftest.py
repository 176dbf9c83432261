import zlib

import numpy as np
import pytest


@pytest.fixture
def rng(request):
    """A generator that gives a test the same numbers on every run, and each test different ones."""
    return np.random.default_rng(zlib.crc32(request.node.nodeid.encode()))


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LITEJIT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(params=["numpy", "generic", "avx2", "avx512"])
def target(request, monkeypatch):
    """Runs a test on the evaluator and on each target that this CPU supports."""
    if request.param != "numpy":
        from litejit.native import available_targets

        if request.param not in available_targets():
            pytest.skip(f"this CPU cannot run {request.param}")
    monkeypatch.setenv("LITEJIT_TARGET", request.param)
    return request.param
