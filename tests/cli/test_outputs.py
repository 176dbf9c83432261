from pathlib import Path

import numpy as np
import pytest
from support import Input

SCORES = Input(np.int8([[-128, 64, -64]]), 1 / 256, -128, name="scores")


def test_top_classes_are_dequantised_and_ranked(echo, succeeds):
    assert succeeds(*echo(SCORES), "--top", 2) == ["scores: int8 [1, 3]", "  0.7500  class 1", "  0.2500  class 2"]


def test_other_outputs_are_summarised(echo, succeeds):
    grid = Input(np.arange(12, dtype=np.uint8).reshape(3, 4), 0.5, 2, name="grid")
    lines = succeeds(*echo(grid, Input([7, 123456789], name="ids"), Input(np.array(["a b"]), name="text")))
    assert lines == [
        *("grid: uint8 [3, 4]", "  min -1, mean 1.75, max 4.5"),
        *("ids: int32 [2]", "  7, 123456789"),
        *("text: string [1]", "  'a b'"),
    ]


def test_labels_go_to_the_output_of_their_length(echo, succeeds):
    Path("labels.txt").write_text("cat\ndog\nbird\n")
    lines = succeeds(*echo(Input([1.5, 2.0], name="box"), SCORES), "--labels", "labels.txt", "--top", 1)
    assert lines == ["box: float32 [2]", "  1.5, 2", "scores: int8 [1, 3]", "  0.7500  class 1  dog"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("cat\nhot dog\nñandú", ["cat", "hot dog", "ñandú"]),
        ("\ufeffcat \r\ndog\r\nbird\r\n\r\n", ["cat", "dog", "bird"]),
        ("\ndog\nbird\n", ["", "dog", "bird"]),
        ("0  cat\n2: bird\n\n1\tdog\n", ["cat", "dog", "bird"]),
        ("0 cat\n2 bird\n", ["cat", "", "bird"]),
        ("1 euro\n2 euros\n5 euros\n", ["1 euro", "2 euros", "5 euros"]),
        ("0\n10\n20\n", ["0", "10", "20"]),
    ],
)
def test_label_files(echo, succeeds, text, names):
    Path("labels.txt").write_bytes(text.encode())
    lines = succeeds(*echo(Input([3.0, 2.0, 1.0])), "--labels", "labels.txt")
    assert [line.partition(f"class {index}")[2].strip() for index, line in enumerate(lines[1:])] == names


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"dog\nbird\n", "has labels for 2 classes, but the model scores 3"),
        (b" \n", "holds no labels"),
        ("cat\ndog\nbird\n".encode("utf-16"), "not UTF-8 text"),
    ],
)
def test_unusable_labels_are_refused(echo, fails, content, cause):
    Path("labels.txt").write_bytes(content)
    assert f"labels.txt: {cause}" in fails(*echo(SCORES), "--labels", "labels.txt")


def test_names_and_labels_stay_plain_text(echo, succeeds, fails):
    Path("labels.txt").write_text("[red]a[/red] :smile:\n\x1b[2Jb\u202e\n", encoding="utf-8")
    command = echo(Input([2.0, 1.0], name="[/bold]\x1b[31m\x07"))
    assert succeeds(*command, "--labels", "labels.txt") == [
        r"[/bold]\x1b[31m\x07: float32 [2]",
        "  2.0000  class 0  [red]a[/red] :smile:",
        r"  1.0000  class 1  \x1b[2Jb\u202e",
    ]
    assert fails(*command[:2]).endswith(r"'[/bold]\x1b[31m\x07'")
