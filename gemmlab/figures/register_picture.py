"""A tile's rank-1 update, and the registers that it takes."""

from markupsafe import Markup

from gemmlab.colours import GREY, OPERAND, TROUBLE
from gemmlab.figures.drawing import Drawing
from gemmlab.models.registers import Budget

WIDTH, PITCH, ACROSS = 340, 21, 16
VECTOR_WIDTH, ROW_HEIGHT = 82, 26


def register_file(budget: Budget, registers: int) -> Markup:
    """One box a register, with those that the processor lacks in red beneath."""
    owners = "".join(name * count for name, count in budget.registers.items())
    rows, lacking = -(-max(len(owners), registers) // ACROSS), len(owners) - registers
    needs = " + ".join(f"{n} for {name}" for name, n in budget.registers.items())
    title = f"{needs} = {budget.total} of {registers} registers"
    drawing = Drawing(WIDTH, 24 + rows * PITCH + 20 * (lacking > 0), title)
    drawing.text(2, 14, title)
    for index in range(max(len(owners), registers)):
        x, y = 2 + index % ACROSS * PITCH, 22 + index // ACROSS * PITCH
        owner, exists = owners[index : index + 1], index < registers
        colour = OPERAND.get(owner, GREY) if exists else TROUBLE
        drawing.box(x, y, 19, 19, fill=colour, opacity=0.7 if owner else 0.2)
        if owner:
            drawing.text(x + 9.5, y + 14, owner, "middle", 12)
    if lacking > 0:
        drawing.text(2, 37 + rows * PITCH, f"{lacking} too many")
    return drawing.svg()


def update(budget: Budget, turn: int) -> Markup:
    """The moment at which the operand that is not held has loaded its `turn`th piece."""
    mr, vectors, holds_a = budget.mr, budget.vectors, budget.hold == "A"
    description = f"A rank-1 update that holds {budget.hold}, at its part {turn + 1}"
    drawing = Drawing(WIDTH, (mr + 1) * ROW_HEIGHT + 10, description)

    def cell(row: int, column: int, name: str, label: str, opacity: float) -> None:
        x = 2 + column * VECTOR_WIDTH + 6 * (column > 0)
        y = 2 + row * ROW_HEIGHT + 6 * (row > 0)
        size = VECTOR_WIDTH - 2, ROW_HEIGHT - 2
        drawing.box(x, y, *size, fill=OPERAND[name], opacity=opacity)
        drawing.text(x + size[0] / 2, y + 17, label, "middle", 13)

    for i in range(mr):
        cell(i + 1, 0, "A", f"a{i}", 0.75 if holds_a or i == turn else 0.1)
    for j in range(vectors):
        cell(0, j + 1, "B", f"b{j}", 0.75 if not holds_a or j == turn else 0.1)
        for i in range(mr):
            now = turn == (j if holds_a else i)
            cell(i + 1, j + 1, "C", f"+= a{i}·b{j}" * now, 0.75 if now else 0.35)
    return drawing.svg()
