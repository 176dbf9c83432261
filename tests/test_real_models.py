"""Whole models from the folder ../shared."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter as LiteRT
from PIL import Image
from support import SHARED, assert_matches_litert, needs_shared, random_array, run_litejit

pytestmark = needs_shared


@pytest.mark.parametrize(("picture", "label"), [("no_person", 0), ("person", 1)])
def test_person_detector_that_litert_refuses(target, picture, label):
    pixels = np.asarray(Image.open(SHARED / f"inputs/{picture}.bmp").convert("L"))
    model = (SHARED / "beyond/tflm_person_detect_int8.tflite").read_bytes()
    [[scores]] = run_litejit(model, [pixels.view(np.int8).reshape(1, 96, 96, 1)])
    assert scores.argmax() == label


@pytest.mark.parametrize(
    "name",
    [
        "arm_kws_ds_cnn_small_int16x8",
        "micro_wake_word_v2_vad_int8",
        "mlperf_tiny_kws_int8",
        "mlperf_tiny_resnet_float32",
        "tflm_mnist_lstm_int8",
    ],
)
def test_small_models_match_the_reference_kernels(rng, target, name):
    model = (SHARED / f"models/{name}.tflite").read_bytes()
    inputs = LiteRT(model_content=model).get_input_details()
    calls = [[random_array(rng, x["shape"], x["dtype"]) for x in inputs] for _ in range(3)]
    assert_matches_litert(model, *calls, tolerance=1e-4)
