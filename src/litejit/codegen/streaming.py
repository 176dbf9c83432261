"""The kernel that copies one frame of a recording into or out of a tensor, and moves on to the next."""

import numpy as np

from litejit.codegen.language import Function, Index, Pointer, loop, when
from litejit.codegen.language.memory import operand_words

_BLOCK = 16


class Cursor:
    """The kernel's one operand, in 64-bit words. After a copy each address grows by its stride."""

    SOURCE, SOURCE_STRIDE, DESTINATION, DESTINATION_STRIDE, BYTES, FRAMES_LEFT, HAS_MORE, WORDS = range(8)


def frame_functions() -> dict[str, str]:
    with Function().writing() as function:
        _copy_frame(*operand_words(1))
    return {"copy_frame": function.text("copy_frame", 3)}


def _copy_frame(cursor: Pointer) -> None:
    source, source_stride, destination, destination_stride, size, left = (
        (cursor + field).acquire() for field in range(Cursor.HAS_MORE)
    )

    def move(position: Index, lanes: int) -> None:
        data = (Pointer.at(source, np.uint8) + position).load(lanes, hoist=False)
        (Pointer.at(destination, np.uint8) + position).store(data)

    with when(size >= _BLOCK):
        with loop(0, size // _BLOCK) as block:
            move(block * _BLOCK, _BLOCK)
        move(size - _BLOCK, _BLOCK)
    with when((size > 0) & (size < _BLOCK)), loop(0, size) as byte:
        move(byte, 0)
    (cursor + Cursor.SOURCE).store(source + source_stride)
    (cursor + Cursor.DESTINATION).store(destination + destination_stride)
    (cursor + Cursor.FRAMES_LEFT).store(left - 1)
    (cursor + Cursor.HAS_MORE).store((left > 1).convert(np.int64))
