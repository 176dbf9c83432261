"""`set_tensor`, `invoke` and `get_tensor` for the usual case, as functions that CPython calls like those of a C module.

Each takes (self, arguments, count, keyword names). For any other case, errors too, it calls the method that it stands
in for. `litejit.codegen.protocol` describes the memory that they read.
"""

from collections.abc import Callable

import numpy as np

from litejit.codegen.language import Function, Index, Pointer, Vec, arguments, loop, when
from litejit.codegen.language.linkage import address_of, jump, jump_if, labelled, leave, variable_text
from litejit.codegen.language.memory import invoke
from litejit.codegen.language.structure import as_scalar
from litejit.codegen.protocol import Atomic, NdArray, Python


def shortcut_functions() -> dict[str, str]:
    functions = {"python": variable_text("python", Python.WORDS)}
    methods: list[tuple[str, Callable[[_Call], Vec], int, int]] = [
        ("set_tensor", _set_tensor, 2, Python.SET_TENSOR),
        ("invoke", _invoke, 0, Python.INVOKE),
        ("get_tensor", _get_tensor, 1, Python.GET_TENSOR),
    ]
    for name, body, count, original in methods:
        with Function().writing() as function:
            call = _Call()
            call.expect(call.count.equals(count) & call.keywords.equals(0))
            leave(body(call))
            jump("otherwise")
            with labelled("otherwise"):
                result = call.pass_on(original)
        functions[name] = function.text(name, 4, returns=result.name)
    return functions


def _word(address: Vec, position: Index) -> Vec:
    return (Pointer.at(address, np.int64) + position).reload(0)


class _Call:
    """Objects are their addresses."""

    def __init__(self) -> None:
        self.interpreter, self.arguments, self.count, self.keywords = arguments(4)
        self._python = address_of("@python")

    def known(self, field: int) -> Vec:
        return _word(self._python, field)

    def api(self, function: int, *operands: Index) -> Vec:
        return invoke(self.known(function), *map(as_scalar, operands))

    def expect(self, condition: Vec) -> None:
        jump_if(condition ^ 1, "otherwise")

    def typed(self, thing: Vec, type_: int) -> Vec:
        self.expect(thing.differs(0))
        self.expect(_word(thing, NdArray.TYPE).equals(self.known(type_)))
        return thing

    def slot(self, owner: Vec, place: int, type_: int) -> Vec:
        return self.typed(_word(owner, self.known(place)), type_)

    def runner(self) -> Vec:
        return self.slot(self.interpreter, Python.MAIN_AT, Python.RUNNER)

    def tensor(self, runner: Vec, place: int) -> Vec:
        """The array that one of the runner's dicts has for the first argument."""
        index = self.typed(_word(self.arguments, 0), Python.INT)
        return self.typed(self.api(Python.DICT_GET, self.slot(runner, place, Python.DICT), index), Python.ARRAY)

    def shared(self, thing: Vec) -> Vec:
        """One more reference to it."""
        self.api(Python.INCREF, thing)
        return thing

    def set_last(self, runner: Vec, value: Vec) -> None:
        """Dropping the old value may run any Python code, so this comes after all use of borrowed objects."""
        old = _word(runner, self.known(Python.LAST_AT))
        (Pointer.at(runner, np.int64) + self.known(Python.LAST_AT)).store(self.shared(value))
        self.api(Python.DECREF, old)

    def copy(self, destination: Vec, source: Vec, held: Vec) -> None:
        """Between two contiguous arrays of the type and shape of `held`."""
        size = _word(_word(held, NdArray.SHAPE), 0) * _word(_word(held, NdArray.STRIDES), 0)
        self.api(Python.MEMMOVE, _word(destination, NdArray.DATA), _word(source, NdArray.DATA), size)

    def pass_on(self, original: int) -> Vec:
        method = self.api(Python.BIND, self.known(original), self.interpreter)
        with when(method.equals(0)):
            leave(method)
        result = self.api(Python.CALL, method, self.arguments, self.count, self.keywords)
        self.api(Python.DECREF, method)
        return result


def _number(array: Vec, field: int) -> Vec:
    """A field that is a C int."""
    return (Pointer.at(array, np.int64) + field).to(np.int32).reload(0).convert(np.int64)


def _set_tensor(call: _Call) -> Vec:
    runner = call.runner()
    held, value = call.tensor(runner, Python.INPUTS_AT), call.typed(_word(call.arguments, 1), Python.ARRAY)
    rank = _number(held, NdArray.RANK)
    call.expect(_word(value, NdArray.DTYPE).equals(_word(held, NdArray.DTYPE)))
    call.expect(_number(value, NdArray.RANK).equals(rank))
    call.expect((_number(value, NdArray.FLAGS) & NdArray.CONTIGUOUS).differs(0))
    with loop(0, rank) as axis:
        call.expect(_word(_word(value, NdArray.SHAPE), axis).equals(_word(_word(held, NdArray.SHAPE), axis)))
    call.copy(held, value, held)
    call.set_last(runner, call.known(Python.NONE))
    return call.shared(call.known(Python.NONE))


def _invoke(call: _Call) -> Vec:
    runner = call.runner()
    words = _word(call.slot(runner, Python.ATOMIC_AT, Python.ATOMIC), NdArray.DATA)
    version = _word(_word(words, Atomic.STATE), call.known(Python.VERSION_AT))
    call.expect(version.equals(_word(words, Atomic.VERSION)))
    invoke(*(_word(words, field) for field in (Atomic.RUN, Atomic.ROW, Atomic.POOL)))
    call.set_last(runner, _word(words, Atomic.INPUTS))
    return call.shared(call.known(Python.NONE))


def _get_tensor(call: _Call) -> Vec:
    held = call.shared(call.tensor(call.runner(), Python.OUTPUTS_AT))
    dtype, rank, shape = (
        call.shared(_word(held, NdArray.DTYPE)),
        _number(held, NdArray.RANK),
        _word(held, NdArray.SHAPE),
    )
    result = call.api(Python.NEW_ARRAY, call.known(Python.ARRAY), dtype, rank, shape, 0, 0, 0, 0)
    with when(result.differs(0)):
        call.copy(result, held, held)
    call.api(Python.DECREF, held)
    return result
