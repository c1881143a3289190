MISTAKES = [
    ("p0 + t % 2 * 4]", "p0 + t % 2]", "multiple of its size"),
    ("i < 4; ++i) four(C", "i < 3; ++i) four(C", "NaN"),
    ("blockIdx.y * 32 * k", "blockIdx.y * 32 * n", "Check the width"),
]
