"""The options of custom and composite operators."""

from typing import Any


def read_flexbuffer(data: bytes) -> dict[str, Any]:
    """The map that `data` encodes, or {} if it is empty. Raises ValueError if it is damaged or not a map."""
    if not data:
        return {}
    from flatbuffers import flexbuffers  # Few models need it.

    try:
        options = flexbuffers.Loads(data)
    except Exception as error:  # The library does not validate, so damage surfaces as any kind of error.
        raise ValueError("the options are not a valid FlexBuffer") from error
    if not isinstance(options, dict):
        raise ValueError("the options are not a FlexBuffer map")
    return options
