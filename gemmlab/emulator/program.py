"""A kernel and the functions that it calls, decoded and ready to run."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from gemmlab.cuda.symbols import plain_name
from gemmlab.emulator import flow, merging
from gemmlab.emulator.errors import Unsupported
from gemmlab.emulator.parser import parse
from gemmlab.emulator.ptx import (
    NAME,
    Function,
    Instruction,
    Module,
    Variable,
    split_address,
)
from gemmlab.integers import round_up


@dataclass(frozen=True)
class Step:
    instruction: Instruction
    function: Function
    next: int
    targets: tuple[int, ...]


@dataclass
class Program:
    """The kernel's steps come first, so it starts at 0."""

    kernel: Function
    variables: dict[str, Variable]  # those declared outside any function
    steps: list[Step] = field(default_factory=list)
    starts: dict[str, int] = field(default_factory=dict)  # of each function's steps
    shared: dict[str, Variable] = field(default_factory=dict)
    shared_offsets: dict[str, int] = field(default_factory=dict)
    static_shared_bytes: int = 0
    merged: dict[Instruction, merging.Span] = field(default_factory=dict)

    @property
    def functions(self) -> list[Function]:
        return [self.steps[start].function for start in self.starts.values()]

    @property
    def local_bytes(self) -> int:
        variables = (
            v for function in self.functions for v in function.variables.values()
        )
        return sum(variable.size for variable in variables if variable.space == "local")

    @property
    def speculative_loads(self) -> frozenset[Instruction]:
        """Loads that the source may not ask for. The compiler dares add only those whose
        address is a fixed place in a variable.
        """
        variables = self.shared | self.variables
        return frozenset(
            ins
            for ins in (step.instruction for step in self.steps)
            if ins.op == "ld" and split_address(ins.operands[1])[0] in variables
        )


@lru_cache(maxsize=64)
def load(ptx: str, symbol: str) -> Program:
    module = parse(ptx)
    program = Program(module.functions[symbol], module.variables)
    used = _reachable(module, symbol)
    functions = [module.functions[name] for name in used if name in module.functions]
    for function in functions:
        _append(program, function)
    declared = [module.variables, *(function.variables for function in functions)]
    for variables in declared:
        program.shared |= {
            name: variable
            for name, variable in variables.items()
            if variable.space == "shared" and name in used
        }
    _lay_out_shared_memory(program)
    for function in functions:
        program.merged |= merging.merge(function, program.shared_offsets)
    return program


def _reachable(module: Module, symbol: str) -> dict[str, None]:
    """Every name that the kernel mentions, or that something it mentions does."""
    used: dict[str, None] = {}
    unvisited = [symbol]
    while unvisited:
        if (name := unvisited.pop()) in used:
            continue
        used[name] = None
        if function := module.functions.get(name):
            text = " ".join(" ".join(ins.operands) for ins in function.code)
            unvisited += dict.fromkeys(NAME.findall(text))
        elif variable := module.variables.get(name):
            unvisited += NAME.findall(" ".join(variable.initial))
    return used


def _append(program: Program, function: Function) -> None:
    if any(v.space != "param" for v in function.parameters + function.results):
        name = plain_name(function.name)
        raise Unsupported(f"{name} takes .reg parameters; only .param is emulated")
    start = program.starts[function.name] = len(program.steps)
    # What comes before the first line belongs to it. A library function has no lines of
    # its own, and takes that of its first caller.
    callers = [
        s.instruction for s in program.steps if function.name in s.instruction.operands
    ]
    first_line = next((ins.line for ins in function.code + callers if ins.line), 0)
    function.code = [
        ins if ins.line else replace(ins, line=first_line) for ins in function.code
    ]
    for ins, following, targets in flow.arrange(function):
        targets = tuple(start + target for target in targets)
        program.steps.append(Step(ins, function, start + following, targets))


def _lay_out_shared_memory(program: Program) -> None:
    """As ptxas does: in order of declaration, and the launch's part last."""
    end = 0
    for name, variable in program.shared.items():
        if variable.count is not None:
            program.shared_offsets[name] = round_up(end, variable.alignment)
            end = program.shared_offsets[name] + variable.size
    program.static_shared_bytes = end
    dynamic = [
        variable for variable in program.shared.values() if variable.count is None
    ]
    alignment = max([16, *(variable.alignment for variable in dynamic)])
    program.shared_offsets |= {v.name: round_up(end, alignment) for v in dynamic}
