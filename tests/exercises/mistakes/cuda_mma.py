MISTAKES = [
    ('"r"(a1), "r"(a2)', '"r"(a2), "r"(a1)', "top to bottom"),
    ("c[8 * n] = sum[2], ", "", "Some are NaN"),
]
