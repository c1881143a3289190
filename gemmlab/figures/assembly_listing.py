"""An inner loop's assembly, with each instruction coloured by what it is for."""

import re

from markupsafe import Markup

from gemmlab.book.markup import joined
from gemmlab.colours import OPERAND, TROUBLE
from gemmlab.figures.drawing import element
from gemmlab.jit.listing import Instruction, Loop

COLOURS = (
    "Green: FMAs, which add to C. Blue: loads of one number, as of A. "
    "Amber: vector loads, as of B. Red: spills."
)


def loop_listing(loop: Loop, *, sizes: bool = True) -> Markup:
    """Without `sizes`, such as "dword ptr", two listings fit side by side."""
    lines = [element("span", f"{loop.label}:")]
    lines += [_line(instruction, sizes) for instruction in loop.instructions]
    return element("div", joined(lines), class_="gl-assembly", tabindex=0)


def loop_counts(loop: Loop) -> str:
    rate = f", so {loop.loads / loop.fmas:.2f} loads per FMA" if loop.fmas else ""
    return (
        f"Instructions in a turn: {len(loop.instructions)}. FMAs: {loop.fmas}. "
        f"Loads: {loop.loads}{rate}. Spill instructions: {loop.spills or 'none'}."
    )


def _line(instruction: Instruction, sizes: bool) -> Markup:
    text = f"  {instruction}"
    if not sizes:
        text = re.sub(r"\w+ ptr ", "", text)
    if instruction.is_spill:
        text, colour = f"{text}  ← spill", TROUBLE
    elif instruction.is_fma:
        colour = OPERAND["C"]
    elif instruction.loads:
        colour = OPERAND["A" if instruction.is_broadcast else "B"]
    else:
        return element("span", text)
    return element("span", text, style=f"--c:{colour}")
