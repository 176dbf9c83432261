# /// script
# requires-python = ">=3.11"
# dependencies = ["keras==3.16.0", "numpy", "pillow", "tensorflow-cpu==2.22.1"]
# ///
"""Train the classifier of `litejit demo` on Fashion-MNIST, convert it to int8 and write the demo's files.

apt-get install dataset-fashion-mnist
uv run scripts/train_demo_model.py
"""

import argparse
import gzip
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from PIL import Image

DEMO_FILES = Path(__file__).parents[1] / "src/litejit/cli/demo_files"
LABELS = ["T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"]
PICTURE_SHAPE = (28, 28, 1)
EPOCHS = 6
BATCH_SIZE = 64
CALIBRATION_PICTURES = 500

NOTE = """\
# The demo's files

`scripts/train_demo_model.py` writes `model.tflite`, `labels.txt`, `picture.png` and this note.

The model is an int8 convolutional network, trained on the {trained:,} training pictures of Fashion-MNIST. On the
{tested:,} test pictures, which it never saw, it is right {accuracy:.1%} of the time with LiteRT's reference kernels.
The picture is the first of those, and its true label is "{label}".

Fashion-MNIST (https://github.com/zalandoresearch/fashion-mnist) is by Han Xiao, Kashif Rasul and Roland Vollgraf.
It is copyright 2017 Zalando SE, under the MIT licence in `LICENSE.fashion-mnist`.
"""


def read_split(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the pictures and classes of a pair of IDX files, whose headers take 16 and 8 bytes."""
    pictures = gzip.decompress((folder / f"{split}-images-idx3-ubyte.gz").read_bytes())
    classes = gzip.decompress((folder / f"{split}-labels-idx1-ubyte.gz").read_bytes())
    return (
        np.frombuffer(pictures, np.uint8, offset=16).reshape(-1, *PICTURE_SHAPE),
        np.frombuffer(classes, np.uint8, offset=8),
    )


def normalised(convolution: layers.Layer, x: keras.KerasTensor) -> keras.KerasTensor:
    return layers.ReLU()(layers.BatchNormalization(momentum=0.9)(convolution(x)))


def stage(x: keras.KerasTensor, channels: int, kernel_size: int) -> keras.KerasTensor:
    """Halve the resolution, then add a depthwise-separable residual."""
    x = normalised(layers.Conv2D(channels, kernel_size, strides=2, padding="same", use_bias=False), x)
    residual = normalised(layers.DepthwiseConv2D(3, padding="same", use_bias=False), x)
    return x + normalised(layers.Conv2D(channels, 1, use_bias=False), residual)


def train(pictures: np.ndarray, classes: np.ndarray) -> keras.Model:
    picture = keras.Input(PICTURE_SHAPE)
    features = stage(stage(picture, channels=32, kernel_size=5), channels=64, kernel_size=3)
    features = layers.Flatten()(layers.MaxPooling2D(3, strides=2)(features))
    model = keras.Model(picture, layers.Dense(len(LABELS), activation="softmax")(layers.Dropout(0.2)(features)))
    rate = keras.optimizers.schedules.CosineDecay(3e-3, decay_steps=EPOCHS * len(pictures) // BATCH_SIZE)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(pictures, classes, batch_size=BATCH_SIZE, epochs=EPOCHS, verbose=2)
    return model


def convert(model: keras.Model, calibration: np.ndarray) -> bytes:
    # With a fixed batch, flattening is one RESHAPE and needs no arithmetic on shapes.
    picture = keras.Input(PICTURE_SHAPE, batch_size=1, name="picture")
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(picture, model(picture)))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample[np.newaxis]] for sample in calibration)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


def measure_accuracy(content: bytes, pictures: np.ndarray, classes: np.ndarray) -> float:
    """Return the share of pictures that the converted model gets right, fed as `litejit run` feeds it."""
    interpreter = tf.lite.Interpreter(
        model_content=content, experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_REF
    )
    runner = interpreter.get_signature_runner()
    signed = (pictures.astype(np.int16) - 128).astype(np.int8)
    answers = [scores.argmax() for picture in signed for scores in runner(picture=picture[np.newaxis]).values()]
    return float(np.mean(np.equal(answers, classes)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist", help="folder of IDX files")
    folder = parser.parse_args().data
    keras.utils.set_random_seed(0)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    pictures, classes = read_split(folder, "train")
    pictures = pictures.astype(np.float32) / 255
    content = convert(train(pictures, classes), pictures[:CALIBRATION_PICTURES])

    test_pictures, test_classes = read_split(folder, "t10k")
    accuracy = measure_accuracy(content, test_pictures, test_classes)
    note = NOTE.format(
        trained=len(pictures), tested=len(test_pictures), accuracy=accuracy, label=LABELS[test_classes[0]]
    )
    (DEMO_FILES / "model.tflite").write_bytes(content)
    (DEMO_FILES / "labels.txt").write_text("\n".join(LABELS) + "\n", encoding="utf-8")
    (DEMO_FILES / "README.md").write_text(note, encoding="utf-8")
    Image.fromarray(test_pictures[0, :, :, 0]).save(DEMO_FILES / "picture.png")
    print(note)


if __name__ == "__main__":
    main()
