MISTAKES = [
    ("prior(1);", "prior(1); __pipeline_wait_prior(0);", "leaves the newest group"),
    ("wait_prior(1)", "wait_prior(2)", "wait for their group"),
    ("C[row * n + col] = sum", "C[row * n + col] += sum", "NaN"),
]
