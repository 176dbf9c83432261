"""The two public functions of an exported model. Each takes the address of the arena."""

import numpy as np

from litejit.codegen.language import Function, Pointer, Vec, arguments, constant, loop
from litejit.codegen.language.linkage import address_of, branch, data_text, jump, labelled
from litejit.codegen.language.memory import invoke, local
from litejit.codegen.language.structure import as_scalar
from litejit.codegen.targets import Target
from litejit.export.arena import Arena
from litejit.runtime.program import CONSTANTS, WEIGHTS, Program

_FILL_BYTES = 16


def entry_functions(name: str, program: Program, arena: Arena, target: Target) -> dict[str, str]:
    with Function().writing() as init:
        _init(arena, *arguments(1))
    with Function().writing() as run:
        status = _invoke(program, arena, target, *arguments(1))
    data = [data_text(f"space{CONSTANTS}", program.constants)]
    data += [data_text(f"space{WEIGHTS}", program.weights.data)] if program.weights else []
    return {
        f"{name}_init": init.text(f"{name}_init", 1),
        f"{name}_invoke": run.text(f"{name}_invoke", 1, returns=status.name) + "\n".join(data),
    }


def _init(arena: Arena, address: Vec) -> None:
    for stretch, byte in arena.fills:
        with loop(stretch.start // _FILL_BYTES, stretch.stop // _FILL_BYTES) as index:
            (Pointer.at(address, np.uint8) + index * _FILL_BYTES).store(constant(byte, np.uint8, _FILL_BYTES))


def _invoke(program: Program, arena: Arena, target: Target, address: Vec) -> Vec:
    """Returns 0, or one more than the position of the failed check among the program's calls of Python."""
    steps = program.steps
    operands, status = local(np.int64, max((len(step.operands) for step in steps), default=1)), local(np.int64)

    def locate(space: int, start: int) -> Vec:
        is_constant = space in (CONSTANTS, WEIGHTS)
        return address_of(f"@space{space}") + start if is_constant else address + (arena.starts[space] + start)

    status.store(as_scalar(0))
    with target.flushing_subnormals():
        jump("step0")
        for position, step in enumerate(steps):
            with labelled(f"step{position}"):
                if step.symbol:
                    for number, operand in enumerate(step.operands):
                        (operands + number).store(locate(*operand))
                    invoke(address_of(f"@{step.symbol}"), address_of(operands.name), *map(as_scalar, (0, step.items)))
                if step.python is not None:
                    status.store(as_scalar(step.python + 1))
                    jump(f"step{len(steps)}")
                elif step.flag:
                    flag = Pointer.at(locate(*step.flag), np.uint8).load()
                    branch(flag.differs(0), f"step{step.following}", f"step{step.if_clear}")
                else:
                    jump(f"step{step.following}")
        with labelled(f"step{len(steps)}"):
            return status.acquire()
