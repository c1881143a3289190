"""What CUDA allows on any GPU that the course runs on.

What differs between cards is in `cuda.device.Device` and `models.occupancy`.
"""

WARP = 32  # threads
MOST_BLOCK_THREADS = 1024
MOST_THREAD_REGISTERS = 255
MOST_STATIC_BYTES = 48 * 1024  # in a block's `__shared__` arrays
LARGEST_BLOCK = (1024, 1024, 64)  # x, y and z
LARGEST_GRID = (2**31 - 1, 65535, 65535)
MOST_GRID_ROWS = LARGEST_GRID[1]
