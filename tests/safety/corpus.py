"""Collects the models that the operators' tests build, as seeds for fuzzing."""

import hashlib
import os
import sys
from collections import Counter
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
MODELS_PER_TEST = 12
MAX_BYTES = 20_000


class _Collector:
    """A pytest plugin. It keeps the first few small models of each test function and set of operators."""

    def __init__(self, folder):
        self.folder, self.counts, self.test = folder, Counter(), None

    def pytest_sessionstart(self):
        from support import builder

        pack = builder.pack

        def keep(model):
            content = pack(model)
            if len(content) <= MAX_BYTES and self.counts[self.kind(model)] < MODELS_PER_TEST:
                self.counts[self.kind(model)] += 1
                (self.folder / f"{hashlib.sha256(content).hexdigest()[:16]}.tflite").write_bytes(content)
            return content

        builder.pack = keep

    def kind(self, model):
        return self.test, *((code.builtinCode, code.customCode) for code in model.operatorCodes)

    def pytest_runtest_setup(self, item):
        self.test = item.nodeid.partition("[")[0]


if __name__ == "__main__":
    os.environ["LITEJIT_TARGET"] = "numpy"
    folders = [str(TESTS / name) for name in ("ops", "runtime/test_staging.py")]
    pytest.main(["-q", "--tb=no", "-k", "not generic and not avx", *folders], [_Collector(Path(sys.argv[1]))])
