"""The options of custom and composite operators."""

from typing import Any

from litejit.format.limits import check_count, max_bytes_read


def read_flexbuffer(data: bytes) -> dict[str, Any]:
    """The map that `data` encodes, or {} if it is empty. Raises ValueError if it is damaged or not a map."""
    if not data:
        return {}
    from flatbuffers import flexbuffers  # Few models need it.

    spent = 0

    def value(reference: Any) -> Any:
        """As the library's `Value`, which would never finish with vectors that share their items."""
        nonlocal spent
        spent += 4
        check_count("bytes to read", spent, max_bytes_read(len(data)))
        if reference.IsMap:
            return {value(key): value(item) for key, item in zip(reference.AsMap.Keys, reference.AsMap.Values)}  # noqa: B905
        if reference.IsVector:
            return [value(reference.AsVector[position]) for position in range(len(reference.AsVector))]
        plain = reference.Value
        spent += len(plain) if isinstance(plain, str | bytes | list) else 0
        return plain

    try:
        options = value(flexbuffers.GetRoot(data))
    except Exception as error:  # The library does not validate, so damage surfaces as any kind of error.
        raise ValueError("the options are not a valid FlexBuffer") from error
    if not isinstance(options, dict):
        raise ValueError("the options are not a FlexBuffer map")
    return options
