import itertools

import pytest
from support.exported import toolchain

from litejit.export import export_model
from litejit.native import available_targets


@pytest.fixture
def export(tmp_path):
    """Exports a model's bytes. The test is skipped without the tools to run the result."""
    numbers = itertools.count()

    def write(model, target=None, **options):
        target = target or available_targets()[-1]
        if toolchain(target) is None:
            pytest.skip(f"needs a C compiler, and a CPU or QEMU that runs {target}")
        (path := tmp_path / f"model{next(numbers)}.tflite").write_bytes(model)
        return export_model(path, tmp_path, target=target, **options)

    return write
