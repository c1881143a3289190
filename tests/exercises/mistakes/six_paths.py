MISTAKES = [
    (
        '"n": leaves.gebp, "m": leaves.gepb',
        '"m": leaves.gebp, "n": leaves.gepb',
        "right leaf",
    ),
    ("a[i, p], b[p, j]", "a[i, p], b[:, j]", "Cut both"),
    ("lengths[left[0]], size", "lengths[left[0]] - size + 1, size", "never written"),
    ("add_product(a, b, c, cuts)", "add_product(a, b, c, cuts[::-1])", "outer loop"),
    ("add_product(a, b, c, cuts)", "add_product(a, b, c, cuts + long)", "stays whole"),
    ("leaf(a, b, c)", "c += a @ b", "none to @"),
    ("leaf(a, b, c)", "leaf(a * float('nan'), b, c)", "Some are NaN"),
]
