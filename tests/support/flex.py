"""Builds Flex operators, whose options hold a NodeDef."""

import struct

import numpy as np
from flatbuffers import flexbuffers

from support import one_operator, run_litejit


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, data):
    return varint(number << 3 | 2) + varint(len(data)) + data


def attribute(value):
    if isinstance(value, list):
        if value and isinstance(value[0], str):
            return field(1, b"".join(map(attribute, value)))
        return field(1, field(3, b"".join(map(varint, value))))
    if isinstance(value, str):
        return field(2, value.encode())
    if isinstance(value, float):
        return b"\x25" + struct.pack("<f", value)
    if isinstance(value, type):
        return b"\x30" + varint({np.float32: 1, object: 7}[value])
    return (b"\x28" if isinstance(value, bool) else b"\x18") + varint(value)


def encoded(name, **attributes):
    entries = (field(5, field(1, key.encode()) + field(2, attribute(value))) for key, value in attributes.items())
    node = field(2, name.encode()) + b"".join(entries)
    # The library writes only text, so the bytes take the place of as many letters.
    return bytes(flexbuffers.Dumps([name, "~" * len(node)])).replace(b"~" * len(node), node)


def flex(graph, name, inputs, outputs=np.float32, **attributes):
    return graph.op(f"Flex{name}", inputs, outputs, custom_options=encoded(name, **attributes))


def run_flex(name, inputs, outputs=np.float32, **attributes):
    return run_litejit(one_operator(f"Flex{name}", inputs, outputs, custom_options=encoded(name, **attributes)))
