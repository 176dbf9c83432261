"""Draws detections or a segmentation mask on the picture that a model was given."""

import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from litejit.media.findings import Detections, Finder, Finding, Segments
from litejit.media.pictures import convert_picture, decode_picture
from litejit.media.tensors import Array

_GOLDEN_TURN = 0.618034
_MASK_OPACITY = 150


def draw(source: str, target: str, finder: Finder | None, outputs: Sequence[Array]) -> None:
    if not isinstance(finder, Detections | Segments):
        raise ValueError("nothing to draw: the model gives neither detections nor a segmentation mask")
    picture = convert_picture(decode_picture(source), "RGB").copy()
    picture.info = {}  # The source's EXIF and colour profile do not describe the drawing.
    pen, findings = _Pen(picture), finder.find(outputs)
    if isinstance(finder, Segments):
        pen.tint(finder.mask(outputs))
        for line, finding in enumerate(finding for finding in findings if finding["class"]):
            pen.caption(finding, finding["share"], 0, line * pen.line_height)
    else:
        for finding in reversed(findings):
            left, top, right, bottom = np.multiply(finding["box"], picture.size * 2).tolist()
            pen.outline(finding, left, top, right, bottom)
            pen.caption(finding, finding["score"], left, top)
    picture.save(target)


def _colour(index: int) -> tuple[int, ...]:
    """Neighbouring classes get distant hues."""
    return tuple(round(255 * level) for level in colorsys.hsv_to_rgb(index * _GOLDEN_TURN % 1, 0.7, 1))


class _Pen:
    def __init__(self, picture: Image.Image) -> None:
        self._picture, self._canvas = picture, ImageDraw.Draw(picture)
        self._width = max(max(picture.size) // 250, 1)
        self.line_height = max(max(picture.size) // 30, 12)
        self._font = ImageFont.load_default(self.line_height * 0.8)

    def tint(self, mask: Array) -> None:
        """Class 0, the background, stays as it is."""
        classes, places = np.unique(mask, return_inverse=True)
        colours = np.array([(*_colour(index), _MASK_OPACITY if index else 0) for index in classes.tolist()], np.uint8)
        layer = Image.fromarray(colours[places.reshape(mask.shape)]).resize(
            self._picture.size, Image.Resampling.NEAREST
        )
        self._picture.paste(layer, mask=layer)

    def outline(self, finding: Finding, left: float, top: float, right: float, bottom: float) -> None:
        corners = (left, top, max(left, right), max(top, bottom))
        self._canvas.rectangle(corners, outline=_colour(finding["class"]), width=self._width)

    def caption(self, finding: Finding, amount: float, left: float, top: float) -> None:
        name = finding["label"] or f"class {finding['class']}"
        text = f" {name} {amount:.0%} "
        width = self._canvas.textlength(text, self._font)
        left = max(min(left, self._picture.width - width), 0)
        self._canvas.rectangle((left, top, left + width, top + self.line_height), _colour(finding["class"]))
        self._canvas.text((left, top), text, "black", self._font)
