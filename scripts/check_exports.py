"""Exports the conformance cases or the real models of ../shared, runs them from C, and compares them with LiteRT.

    python scripts/check_exports.py conformance neon neon-dotprod neon-i8mm
    python scripts/check_exports.py models neon --max-bytes 600000

Arm targets run under QEMU: install qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
"""

import argparse
import fnmatch
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
sys.path += [str(ROOT / "tests"), str(SHARED / "tools")]

from agreement import disagreement  # noqa: E402
from scoreboard import draw, oracle_results  # noqa: E402
from support.exported import run_exported  # noqa: E402

from litejit.export import export_model  # noqa: E402

BATCH = 200


def stored_calls(entry):
    """The inputs of each call, and the outputs of the last ones."""
    with np.load(entry["model"].with_suffix(".npz")) as data:
        earlier, inputs, expected = (
            [data[f"{side}{i}"] for i in range(sum(key.startswith(side) for key in data))]
            for side in ("warm", "in", "out")
        )
    return [earlier, inputs] if earlier else [inputs], [expected]


def random_calls(entry):
    return draw(entry, None, 3), oracle_results(entry)


def verdicts(entries, calls_of, target, folder):
    jobs, checks = [], []
    for number, entry in enumerate(entries):
        calls, expected = calls_of(entry)
        shapes = [array.shape for array in calls[0]]
        try:
            export = export_model(entry["model"], folder, target=target, name=f"case{number}", input_shapes=shapes)
        except ValueError as error:
            if not str(error).startswith("Cannot export"):
                raise
            yield "not exportable"
            continue
        jobs.append((export, calls))
        checks.append((entry, expected))
    for (entry, expected), results in zip(checks, run_exported(jobs) if jobs else [], strict=True):
        pairs = zip(results[-len(expected) :], expected, strict=True)
        problems = [got if isinstance(got, str) else disagreement(got, wanted, entry) for got, wanted in pairs]
        if problem := next(filter(None, problems), None):
            print(f"{target}: {entry['name']}: {problem}", flush=True)
        yield "wrong" if problem else "right"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["conformance", "models"])
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--only", nargs="+", default=["*"], help="name patterns, such as 'conv*'")
    parser.add_argument("--max-bytes", type=int, default=sys.maxsize, help="skip larger files")
    options = parser.parse_args()
    entries = [
        entry | {"model": path}
        for entry in json.loads((SHARED / options.what / "index.json").read_text())
        if any(fnmatch.fnmatch(entry["name"], pattern) for pattern in options.only) and "signatures" not in entry
        if (path := SHARED / options.what / f"{entry['name']}.tflite").stat().st_size <= options.max_bytes
    ]
    calls_of, wrong = stored_calls if options.what == "conformance" else random_calls, 0
    for target in options.targets:
        counts = Counter()
        for first in range(0, len(entries), BATCH):
            with tempfile.TemporaryDirectory() as folder:
                counts.update(verdicts(entries[first : first + BATCH], calls_of, target, folder))
        print(f"{target}: {dict(counts)}", flush=True)
        wrong += counts["wrong"]
    return wrong > 0


if __name__ == "__main__":
    sys.exit(main())
