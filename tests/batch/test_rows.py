import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support import Const, Graph, Input, build_model, run_litert
from support.control import assign, read

from litejit.batch import Predictor, score
from litejit.cli import main

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


def read_rows(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def rows_of(model, inputs, **options):
    score(model, inputs, "out.jsonl", workers=1, overwrite=True, **options)
    return read_rows()


def echo(*inputs):
    return build_model(Graph().returns(*inputs))


def test_workers_give_literts_answers_in_order(photos):
    pixels = photos(40)
    assert score("model.tflite", "photos", "out.jsonl", workers=2, top=1).rows == 40
    expected = []
    for path, values in pixels.items():
        stored = (values.astype(int) - 128).astype(np.int8).reshape(1, 28, 28, 1)
        [[scores]] = run_litert(Path("model.tflite").read_bytes(), [stored])
        best = {"class": scores.argmax(), "label": None, "score": (int(scores.max()) + 128) / 256}
        expected.append({"path": path, "classes": [best], "error": None})
    assert read_rows() == expected
    assert [path.name for path in Path().glob("out*")] == ["out.jsonl"]


def test_a_row_is_what_run_prints(capsys):
    assert main(["run", "model.tflite", "picture.png", "--labels", "labels.txt", "--std", "300", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    rows = rows_of("model.tflite", "picture.png", labels="labels.txt", std=300)
    assert rows == [{"path": "picture.png", **printed, "error": None}]


def test_each_file_is_found_once():
    for path in map(Path, ["a/1.PNG", "a/b/[2].png", "a/._1.png", "a/notes.txt", "a/sound.wav"]):
        path.parent.mkdir(exist_ok=True)
        shutil.copy("picture.png", path)
    os.symlink("..", "a/b/loop")
    summary = score("model.tflite", ["a", "./a/*/*.png", "a/b/[2].png"], "out.jsonl", workers=1)
    assert [row["path"] for row in read_rows()] == ["a/1.PNG", "a/b/[2].png"] and summary.skipped == 2


def test_unreadable_inputs_get_rows_and_a_status(photos, capsys):
    photos(1)
    Path("photos/cut.png").write_bytes(Path("picture.png").read_bytes()[:60])
    Path("photos/empty.npy").touch()
    Path("photos/empty.parquet").touch()
    os.symlink("nowhere", "photos/gone.jpg")
    os.mkfifo("photos/pipe.npy")
    assert main(["batch", "model.tflite", "photos", "--output", "out.jsonl", "--workers", "1"]) == 3
    printed = capsys.readouterr()
    assert printed.out == "out.jsonl: 6 row(s), 5 with an error\n" and "photos/cut.png: cannot decode" in printed.err
    good, *failed = read_rows()
    causes = ["cannot decode", "as a .npy file", "as a Parquet file", "No such file", "not a regular file"]
    assert good["error"] is None and all(cause in row["error"] for cause, row in zip(causes, failed, strict=True))


def test_formats_agree_and_csv_holds_no_formula():
    Path("labels.txt").write_text("\n".join(f'=HYPERLINK("{n}"), é' for n in range(10)), "utf-8")
    shutil.copy("picture.png", "@cmd.png")
    Path("bad.png").touch()
    for output in ("out.jsonl", "out.CSV", "out.parquet"):
        score("model.tflite", ["@cmd.png", "bad.png"], output, workers=1, labels="labels.txt", top=1)
    good, bad = read_rows()
    assert pq.read_table("out.parquet").to_pylist() == [good, {"classes": None, **bad}]
    with open("out.CSV", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["path", "class_1", "label_1", "score_1", "error"],
            ["'@cmd.png", "9", '\'=HYPERLINK("9"), é', str(good["classes"][0]["score"]), ""],
            ["bad.png", "", "", "", bad["error"]],
        ]


def test_state_lasts_through_a_recording_and_no_further():
    total, start = Graph(), Graph()
    total.op("CALL_ONCE", [], [], init_subgraph_index=assign(start, Const(np.zeros(2, np.float32))))
    result = total.op("ADD", [read(total), np.zeros(2, np.float32)], np.float32)
    model = build_model(assign(total, result).returns(result))
    for name in ("a.wav", "b.flac"):
        soundfile.write(name, np.full(4, 0.25), 100)
    np.save("c.npy", np.full((2, 2), 0.25))
    rows = rows_of(model, ["a.wav", "b.flac", "c.npy"], sample_rate=100)
    assert [row["outputs"]["output0"][0] for row in rows] == [0.25, 0.5, 0.25, 0.5, 0.25, 0.25]
    assert [row.get("start", row.get("row")) for row in rows] == [0, 0.02, 0, 0.02, 0, 1]


@pytest.mark.parametrize("form", ["npy", "lists", "flat", "tensors", "columns"])
def test_tables(rng, form):
    values, options, path = rng.integers(0, 99, (700, 2, 2), np.int32), {}, "table.parquet"
    flat = values.reshape(-1, 4)
    if form == "npy":
        np.save(path := "table.npy", values)
    elif form == "columns":
        pq.write_table(pa.table(dict(zip("abcd", flat.T, strict=True))), path)
        options = {"columns": list("abcd")}
    else:
        columns = {"lists": values.tolist(), "flat": flat.tolist()}
        column = columns.get(form) or pa.FixedShapeTensorArray.from_numpy_ndarray(values)
        pq.write_table(pa.table({"id": range(700), "features": column}), path, row_group_size=300)
    score(echo(Input(values[:1], name="x")), path, "out.parquet", workers=1, **options)
    assert pq.read_table("out.parquet").to_pylist() == [
        {"path": path, "row": row, "outputs": {"x": flat[row].tolist()}, "error": None} for row in range(700)
    ]


def test_bad_rows_of_a_table_fail_alone():
    pq.write_table(pa.table({"b": [[1, 2], None, [3], [4, None], [5, 6]], "a": [0.5] * 5}), "table.parquet")
    rows = rows_of(echo(Input([0.0], name="a"), Input([0, 0], name="b")), "table.parquet")
    assert [row["error"] is None for row in rows] == [True, False, False, False, True]
    assert rows[4]["outputs"] == {"a": [0.5], "b": [5, 6]}


def test_predictor_reads_pixels_paths_and_arrays(photos):
    pixels = photos(3)
    expected = [row["classes"] for row in rows_of("model.tflite", "photos")]
    predictor, stack, paths = Predictor("model.tflite"), np.stack(list(pixels.values())), np.array(list(pixels))
    for batch in ({"image": stack}, {}, {"x": stack.astype(int)[..., np.newaxis] - 128}):
        table = predictor({"path": paths, **batch})
        assert table.to_pydict() == {"path": list(pixels), "classes": expected, "error": [None] * 3}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing --output out.csv", "missing: No such file"),
        ("*.jpg --output out.csv", "*.jpg: no pictures, sounds or arrays found"),
        ("*.wav --output out.csv", "not one waveform"),
        ("picture.png --output out.txt", "must end in .jsonl, .csv or .parquet"),
        ("picture.png --output missing/out.csv", "there is no folder missing"),
        ("picture.png --output out.csv --labels two.txt", "the model scores 10 classes"),
        ("picture.png --output out.csv --mean 1,2", "--mean has 2 values"),
        ("picture.png --output out.csv --hop 1", "no input is a sound"),
    ],
)
def test_mistakes_get_one_line_and_leave_no_file(capsys, arguments, cause):
    Path("sound.wav").touch()
    Path("two.txt").write_text("cat\ndog\n")
    assert main(["batch", "model.tflite", *arguments.split()]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line and not list(Path().glob("out*"))
