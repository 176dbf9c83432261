"""Measures `litejit batch` against a LiteRT script, and its peak memory at two sizes of data set. Linux only.

    python benchmarks/batch_throughput.py mobilenet_v2_uint8.tflite photo.jpg

The data set is 224x224 JPEGs cropped from the photo. Both programs are timed as whole commands, start-up included,
after one small run that fills litejit's cache. Memory is the sum of the peak resident sizes of all their processes.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import random
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 224
DISTINCT_PICTURES = 500


def make_pictures(photo, folder, count):
    """The files after the first few hundred are hard links to those."""
    folder.mkdir()
    source, choose = Image.open(photo).convert("RGB"), random.Random(0)
    for number in range(count):
        path = folder / f"{number:07}.jpg"
        if number >= DISTINCT_PICTURES:
            os.link(folder / f"{number % DISTINCT_PICTURES:07}.jpg", path)
            continue
        side = choose.randint(min(source.size) // 2, min(source.size))
        left, top = (choose.randint(0, size - side) for size in source.size)
        source.resize((SIDE, SIDE), box=(left, top, left + side, top + side)).save(path, quality=90)
    return folder


def measure(command):
    """Return the seconds that a command takes, and the peak megabytes of its processes together."""
    start, peaks = time.perf_counter(), {}
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while True:
        family = [process.pid]
        for pid in family:
            with contextlib.suppress(OSError, IndexError):
                peaks[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
                for children in Path(f"/proc/{pid}/task").glob("*/children"):
                    family += map(int, children.read_text().split())
        with contextlib.suppress(subprocess.TimeoutExpired):
            _, errors = process.communicate(timeout=0.1)
            break
    if process.returncode:
        sys.exit(errors.decode())
    return time.perf_counter() - start, sum(peaks.values()) * 1024 / 1e6


def start_litert(model):
    global interpreter, source, target, scale, zero_point
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    [input_details], [output_details] = interpreter.get_input_details(), interpreter.get_output_details()
    source, target = input_details["index"], output_details["index"]
    scale, zero_point = output_details["quantization"]


def score_with_litert(path):
    interpreter.set_tensor(source, np.asarray(Image.open(path))[np.newaxis])
    interpreter.invoke()
    scores = interpreter.get_tensor(target)[0]
    best = np.argsort(~scores, kind="stable")[:5].tolist()
    classes = [{"class": index, "score": (int(scores[index]) - zero_point) * scale} for index in best]
    return json.dumps({"path": path, "classes": classes}) + "\n"


def litert_script(model, folder, output, workers):
    """What one would write by hand."""
    paths = sorted(entry.path for entry in os.scandir(folder))
    with multiprocessing.Pool(int(workers), start_litert, (model,)) as pool, open(output, "w") as file:
        file.writelines(pool.imap(score_with_litert, paths, chunksize=32))


def best_classes(path):
    return np.array([json.loads(line)["classes"][0]["class"] for line in path.read_text().splitlines()])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a uint8 classifier of 224x224 pictures")
    parser.add_argument("photo")
    parser.add_argument("--counts", type=int, nargs=2, default=(10_000, 100_000))
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch, (few, many) = Path(name), given.counts
        ours, theirs = scratch / "litejit.jsonl", scratch / "litert.jsonl"

        def litejit(folder):
            command = Path(sysconfig.get_path("scripts"), "litejit"), "batch", given.model, folder
            return measure([*command, "--output", ours, "--overwrite", "--workers", given.workers])

        litejit(make_pictures(given.photo, scratch / "warm-up", 8))
        folder = make_pictures(given.photo, scratch / "few", few)
        seconds, megabytes = litejit(folder)
        peer_seconds, peer_megabytes = measure(
            [sys.executable, __file__, "litert", given.model, folder, theirs, given.workers]
        )
        agreement = np.mean(best_classes(ours) == best_classes(theirs))
        print(f"LiteRT,  {few:,} pictures: {few / peer_seconds:.0f} a second, {peer_megabytes:.0f} MB")
        print(f"litejit, {few:,} pictures: {few / seconds:.0f} a second, {megabytes:.0f} MB")
        print(f"Speed-up: {peer_seconds / seconds:.2f}x, with the same best class for {agreement:.1%}", flush=True)
        more_seconds, more_megabytes = litejit(make_pictures(given.photo, scratch / "many", many))
        print(f"litejit, {many:,} pictures: {many / more_seconds:.0f} a second, {more_megabytes:.0f} MB")
        print(f"Memory: {more_megabytes / megabytes - 1:+.1%}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["litert"]:
        litert_script(*sys.argv[2:])
    else:
        main()
