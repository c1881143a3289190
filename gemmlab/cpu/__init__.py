"""Matrix multiplication on the CPU. `five_loops.py` is the place to start reading.

What `gemmlab.gemm` runs, from the outside in:

    gemm, arguments, shortcut    check a call, or recognise one that has been checked
    paths/rule, plan, context    choose the loops, the block sizes and the routines
    parallel, team, workspace    give each thread a part of C, and memory
    five_loops, paths/           the loops, for large shapes and for awkward ones
    packing, pack_routines       copy blocks into slivers
    tiles, microkernel           multiply two slivers into one tile of C
    epilogue                     scale it, add the bias and clamp it

What the chapters run beside it. `gemm` uses none of this:

    Your machine                 probes, routes, peak
    Three loops                  three_loops, loop_orders, tiled_loops
    The roofline                 sparse
    The GEMM family              family/
    Packing                      packing_choice, packing_loops, strided_kernel
    Micro-kernels                kernel_steps
    Intrinsics or assembly?      written/
    Fusing and layouts           blocked/
    Threads                      splitting/
    Softmax and convolution      im2col
    A stencil climbs the roof    stencil
    Pictures of the loops        tracing
"""
