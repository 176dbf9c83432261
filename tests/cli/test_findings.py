"""Detections, masks, and what a model's metadata supplies."""

import io
import json
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from PIL import Image
from support import SHARED, Const, Graph, Input, assert_same, build_model, needs_shared


@pytest.fixture
def report(succeeds):
    return lambda *arguments: json.loads(succeeds(*arguments, "--json")[0])


@pytest.fixture
def detector():
    """Finds class 1 in the lower left quarter, whatever the picture. Its outputs are out of order."""
    graph = Graph(np.zeros((1, 4, 4, 3), np.uint8))
    anchors = Const(np.float32([[0.75, 0.25, 0.5, 0.5], [0.2, 0.8, 0.1, 0.1]]))
    inputs = [Const(np.zeros((1, 2, 4), np.float32)), Const(np.float32([[[0, 0, 0.75], [0, 0.25, 0]]])), anchors]
    options = dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale"], 1.0)
    options |= {"max_detections": 3, "max_classes_per_detection": 1, "num_classes": 2}
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5}
    boxes, classes, scores, count = graph.op("TFLite_Detection_PostProcess", inputs, [np.float32] * 4, **options)
    Path("detector.tflite").write_bytes(build_model(graph.returns(scores, boxes, count, classes)))
    Image.new("L", (400, 200)).save("black.png")
    return "run", "detector.tflite", "black.png"


@pytest.mark.parametrize("text", ["cat\ndog\n", "???\ncat\ndog\n", "0 background\n1 cat\n2 dog\n"])
def test_detections(detector, report, text):
    Path("labels.txt").write_text(text)
    found = report(*detector, "--labels", "labels.txt")
    assert found == {"detections": [{"class": 1, "label": "dog", "score": 0.75, "box": [0, 0.5, 0.5, 1]}]}
    assert [each["class"] for each in report(*detector, "--threshold", 0.2)["detections"]] == [1, 0]


def test_box_is_drawn_where_the_object_is(detector, succeeds, fails):
    succeeds(*detector, "--draw", "drawn.png")
    assert Image.open("drawn.png").getbbox() == (0, 100, 201, 200)
    assert "would be overwritten" in fails(*detector, "--draw", "black.png")


def test_mask_is_each_pixels_best_class(echo, report):
    pixels = np.zeros((200, 200, 3), np.uint8) + np.uint8([9, 0, 0])
    pixels[100:, 100:] = 0, 0, 9
    Image.fromarray(pixels).save("picture.png")
    Path("labels.txt").write_text("red\ngreen\nblue\n\nA note.\n")
    command = *echo(Input(pixels[np.newaxis]))[:2], "picture.png", "--labels", "labels.txt", "--draw", "drawn.png"
    assert report(*command)["segments"] == [
        {"class": 0, "label": "red", "share": 0.75},
        {"class": 2, "label": "blue", "share": 0.25},
    ]
    changed = (np.asarray(Image.open("drawn.png")) != pixels).any(axis=2)
    assert np.array_equal(changed[50:], pixels[50:, :, 2] > 0)  # The legend is above that.


def metadata(mean, std, label_file):
    """The tables of metadata_schema.fbs, each as its fields by slot."""
    builder = flatbuffers.Builder()

    def write(value):
        if isinstance(value, str):
            return builder.CreateString(value)
        if isinstance(value, np.ndarray):
            return builder.CreateNumpyVector(value)
        if isinstance(value, list):
            [offset] = map(write, value)
            builder.StartVector(4, 1, 4)
            builder.PrependUOffsetTRelative(offset)
            return builder.EndVector()
        fields = {slot: field if isinstance(field, int) else write(field) for slot, field in value.items()}
        builder.StartObject(8)
        for slot, field in fields.items():
            is_number = isinstance(value[slot], int)
            (builder.PrependUint8Slot if is_number else builder.PrependUOffsetTRelativeSlot)(slot, field, 0)
        return builder.EndObject()

    picture = {4: [{0: 1, 1: {0: np.float32(mean), 1: np.float32(std)}}]}
    builder.Finish(write({3: [{2: [picture], 3: [{6: [{0: label_file, 2: 2}]}]}]}), b"M001")
    return bytes(builder.Output())


def packed_model(content):
    graph = Graph()
    means = graph.op("MEAN", [np.zeros((1, 2, 2, 3), np.float32), Const([1, 2])], np.float32)
    file = io.BytesIO(build_model(graph.returns(means), metadata={"TFLITE_METADATA": content}))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("readme.txt", "a\nb\nc\n")
        archive.writestr("names.txt", "red\ngreen\nblue\n")
    Path("packed.tflite").write_bytes(file.getvalue())
    Image.new("RGB", (5, 5), (10, 20, 30)).save("picture.png")
    return "run", "packed.tflite", "picture.png"


def test_metadata_gives_normalisation_and_labels_unless_flags_do(report):
    command = packed_model(metadata([2, 0, 28], [2], "names.txt"))
    assert [(x["label"], x["score"]) for x in report(*command)["classes"]] == [("green", 10), ("red", 4), ("blue", 1)]
    Path("own.txt").write_text("r\ng\nb\n")
    assert report(*command, "--std", 10, "--labels", "own.txt")["classes"][0] == {"class": 2, "label": "b", "score": 3}
    assert report(*command, "--raw") == {"outputs": {"output0": [4, 10, 1]}}


def test_damaged_metadata_is_one_line(fails):
    assert "metadata is damaged" in fails(*packed_model(metadata([0], [1], "names.txt")[:40]))


def test_json_is_valid_and_plain(echo, succeeds):
    [line] = succeeds(*echo(Input([np.nan, np.inf, 1.5], name="\x9b\u202e")), "--json")
    assert line.isascii() and json.loads(line) == {"outputs": {"\x9b\u202e": [None, None, 1.5]}}


def test_npz_holds_all_inputs_by_name(echo, succeeds, fails):
    command = *echo(Input([0], name="a"), Input([0.0], name="b"))[:2], "in.npz"
    np.savez("in.npz", b=[2.5], a=[7])
    succeeds(*command, "--output", "out.npz")
    with np.load("out.npz") as saved:
        assert_same(saved["a"], np.int32([7]))
        assert_same(saved["b"], np.float32([2.5]))
    np.savez("in.npz", a=[7], c=[2.5])
    assert "not the input 'b'" in fails(*command)


@pytest.mark.parametrize(
    "text",
    [
        'index,mid,display_name\r\n0,/m/0,"cat, wild"\r\n1,/m/1,dog\r\n',
        "Classes;\n\nindex;name\n1;dog\n0;cat, wild\n;\n",
        '"cat, wild"\ndog\n',
        'Label,id,note\n"cat, wild",0,checked\ndog,1,checked\n',
    ],
)
def test_labels_in_a_table(echo, report, text):
    Path("labels.CSV").write_bytes(text.encode())
    found = report(*echo(Input([2.0, 1.0])), "--labels", "labels.CSV")
    assert [each["label"] for each in found["classes"]] == ["cat, wild", "dog"]


@needs_shared
def test_ssd_finds_the_person_and_the_tie(report):
    command = "run", SHARED / "models/ssd_mobilenet_v1_coco_uint8.tflite", SHARED / "inputs/grace_hopper.jpg"
    person, tie = report(*command)["detections"]
    assert (person["label"], tie["label"]) == ("person", "tie")
    assert tie["box"] == pytest.approx([0.44, 0.71, 0.56, 0.9], abs=0.03)
