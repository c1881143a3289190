MISTAKES = [
    ("if (row < m && col < n) C", "C", "guard every index"),
    ("sum[4][4] = {};", "sum[4][4] = {{NAN}};", "NaN"),
    (
        "blockIdx.y * 32, j0 = blockIdx.x",
        "blockIdx.x * 32, j0 = blockIdx.y",
        "no thread writes",
    ),
    ("sum[4][4] = {};", "sum[4][4];", "start at zero"),
]
