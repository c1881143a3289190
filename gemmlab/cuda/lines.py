"""Read the compiler's output: which line made an instruction, and what a loop holds."""

import re
from collections import Counter
from typing import NamedTuple

from gemmlab.cuda.compiler import Defines, MachineCode, sass_with_lines, to_ptx


class Linked(NamedTuple):
    """Instructions and labels, each after the number of the CUDA line that made it."""

    source: str
    ptx: list[tuple[int, str]]
    sass: list[tuple[int, str]]


def linked(source: str, defines: Defines | None = None) -> Linked:
    """For a source of one kernel, which calls no functions."""
    ptx = to_ptx(source, defines)
    body = ptx[ptx.index("{", ptx.index(".entry")) :]
    of_ptx = _numbered(body, r"\.loc\s+\d+\s+(\d+)|^(\$\w+:)|^\s+([@a-z].*);")
    of_sass = _numbered(
        sass_with_lines(ptx), r"## File .*line (\d+)|^(\.L_\w+:)|\*/\s+(\S.*?)\s*;"
    )
    last = max(i for i, (_, text) in enumerate(of_sass) if text.endswith("EXIT"))
    return Linked(source, of_ptx, of_sass[: last + 1])


def busiest_loop(code: MachineCode) -> Counter[str]:
    """The instructions, without their suffixes, in the loop that has the most FMAs.

    One that is guarded by @!PT is issued but never carried out, and counts as a NOP.
    """
    sass, loops = re.sub(r"@!PT .*", "NOP", code.sass), []
    for jump in re.finditer(r"BRA\b.*`\((\S+)\)", sass):
        body = sass[sass.index(f"{jump[1]}:") : jump.end()]
        loops.append(Counter(re.findall(r"^ +(?:@\S+ )?(\w+)", body, re.MULTILINE)))
    return max(loops, key=lambda loop: loop["FFMA"], default=Counter())


def _numbered(text: str, pattern: str) -> list[tuple[int, str]]:
    """`pattern` finds a line number, a label or an instruction."""
    rows, line = [], 0
    for number, label, instruction in re.findall(pattern, text, re.MULTILINE):
        if number:
            line = int(number)
        else:
            rows.append((0, label) if label else (line, " ".join(instruction.split())))
    return rows
