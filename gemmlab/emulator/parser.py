"""PTX text to functions and variables. It assumes PTX that NVIDIA's assembler accepts."""

import math
import re
from collections import ChainMap
from dataclasses import replace

from gemmlab.cuda.nvrtc import SOURCE_NAME
from gemmlab.cuda.symbols import without_comments
from gemmlab.emulator.errors import Unsupported
from gemmlab.emulator.ptx import (
    NAME,
    SPACES,
    TYPES,
    Function,
    Instruction,
    Module,
    Variable,
)

_TOP_LEVEL = re.compile(
    r"""\.(?:entry|func)\s* (?:\((?P<results>[^)]*)\))? \s*(?P<name>[\w$]+)\s*
          (?:\((?P<parameters>[^)]*)\))? (?P<tuning>[^{;]*) (?P<opening>[{;])
      | (?P<variable>\.(?:global|const|shared)\b[^;]*);""",
    re.VERBOSE,
)
_STATEMENT = re.compile(
    r"""(?P<brace>[{}])
      | \.loc\s+(?P<file>\d+)\s+(?P<line>\d+).*
      | (?P<label>[\w$]+)\s*:(?!:)(?:\s*\.branchtargets(?P<targets>[^;]*);)?
      | (?P<directive>\.[^;]*);
      | (?:@(?P<guard>!?[%\w$]+)\s+)? (?P<opcode>[a-z][\w.:]*) (?P<operands>[^;]*);""",
    re.VERBOSE,
)
_OPERAND = re.compile(r"\{[^}]*\}|\[[^\]]*\]|\([^)]*\)|[^,]+")
_DECLARATION = re.compile(
    r"((?:\.align\s+\d+\s*|\.\w+(?:\([^)]*\))?\s*)+)([^=]*)=?([\s\S]*)"
)


def parse(ptx: str) -> Module:
    text, module, position = without_comments(ptx), Module(), 0
    own_file = re.search(rf'\.file\s+(\d+)\s+"{SOURCE_NAME}"', text)
    while found := _TOP_LEVEL.search(text, position):
        position = found.end()
        if found["variable"]:
            module.variables |= {v.name: v for v in _variables(found["variable"])}
        elif found["opening"] == "{":
            function = module.functions[found["name"]] = _signature(found)
            position = _read_body(function, text, position, own_file and own_file[1])
    return module


def _signature(header: re.Match[str]) -> Function:
    parameters, results = (
        [v for one in (text or "").split(",") if one.strip() for v in _variables(one)]
        for text in (header["parameters"], header["results"])
    )
    bounds = re.search(r"\.maxntid([\d\s,]+)", header["tuning"])
    most = math.prod(map(int, bounds[1].split(","))) if bounds else None
    function = Function(header["name"], parameters, results, most)
    function.variables = {v.name: v for v in parameters + results}
    return function


def _variables(declaration: str) -> list[Variable]:
    """What `.shared .align 4 .b8 tile[64]` or `.reg .b32 %r<3>, %s` declares."""
    found = _DECLARATION.match(declaration.strip())
    assert found
    words = re.findall(r"\.(\w+)", found[1])
    kinds = [word for word in words if word in TYPES]
    if not kinds or {"v2", "v4"} & set(words):
        raise Unsupported(f"the declaration `{declaration.strip()}` is not emulated")
    aligned = re.search(r"\.align\s+(\d+)", found[1])
    alignment = int(aligned[1]) if aligned else TYPES[kinds[0]].itemsize
    initial = tuple(re.findall(r"[^\s,{}]+", found[3]))
    variables = []
    for item in "".join(found[2].split()).split(","):
        name, *sides = re.split(r"\[", item.replace("]", ""))
        count = math.prod(map(int, sides)) if all(sides) else len(initial) or None
        stem, _, many = name.rstrip(">").partition("<")
        for one in [f"{stem}{i}" for i in range(int(many))] if many else [name]:
            variables.append(
                Variable(one, words[0], kinds[0], count, alignment, initial)
            )
    return variables


def _read_body(function: Function, text: str, start: int, own_file: str | None) -> int:
    """Fill in a function, and return where it ends.

    Braces open a scope. A name declared inside one gets a suffix, to make it unique.
    """
    scope: ChainMap[str, str] = ChainMap()
    scopes, source_line = [], 0
    ptx_line, counted = 1, 0

    def declare(name: str, position: int) -> str:
        if len(scope.maps) > 1:
            scope[name] = f"{name}#{position}"
        return scope.get(name, name)

    for token in _STATEMENT.finditer(text, start):
        ptx_line += text.count("\n", counted, token.start())
        counted = token.start()
        if token["brace"] == "{":
            scope = scope.new_child()
        elif token["brace"] and len(scope.maps) > 1:
            scope = scope.parents
        elif token["brace"]:
            break
        elif token["file"]:
            # Code from a header is charged to the line that called it.
            caller = re.search(rf"inlined_at {own_file} (\d+)", token[0])
            if token["file"] == own_file:
                source_line = int(token["line"]) or source_line
            elif caller:
                source_line = int(caller[1]) or source_line
        elif token["targets"]:
            function.jump_tables[token["label"]] = NAME.findall(token["targets"])
        elif token["label"]:
            function.labels[declare(token["label"], counted)] = len(function.code)
        elif token["opcode"]:
            line = source_line if own_file else ptx_line
            function.code.append(_instruction(token, line))
            scopes.append(scope)
        elif token["directive"][1:].startswith(("reg", *SPACES)):
            for variable in _variables(token["directive"]):
                name = declare(variable.name, counted)
                if variable.space == "reg":
                    function.registers[name] = TYPES[variable.type]
                else:
                    function.variables[name] = replace(variable, name=name)
    function.code = list(map(_renamed, function.code, scopes))
    function.code.append(Instruction.of("ret", source_line if own_file else ptx_line))
    return counted


def _instruction(token: re.Match[str], line: int) -> Instruction:
    operands = _OPERAND.findall("".join(token["operands"].split()))
    return Instruction.of(token["opcode"], line, operands, token["guard"] or "")


def _renamed(ins: Instruction, scope: ChainMap[str, str]) -> Instruction:
    if len(scope.maps) == 1:
        return ins

    def rename(operand: str) -> str:
        return NAME.sub(lambda name: scope.get(name[0], name[0]), operand)

    operands = tuple(map(rename, ins.operands))
    return replace(ins, operands=operands, guard=rename(ins.guard))
