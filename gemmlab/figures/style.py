"""The book's colours, and how it writes quantities."""

# One colour for each matrix, on every page, and never for anything else. They differ
# for colour-blind readers too.
OPERAND = {"A": "#3b82f6", "B": "#f59e0b", "C": "#10b981"}
OURS, PEER, TROUBLE = "#8b5cf6", "#94a3b8", "#ef4444"
PINK, CYAN, BROWN = "#ec4899", "#06b6d4", "#9c6b45"  # for whatever else must differ


def in_bytes(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1024
    return f"{size:.3g} GiB"


def in_figures(value: float) -> str:
    """Two or three significant figures, never with an exponent."""
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}"
