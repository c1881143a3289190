"""The kernels of a first course in CUDA, one to a test, each against NumPy.

All are correct, so each also shows that no check raises a false alarm.
"""

import math
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gemmlab.emulator import run
from tests.support import integers

floats, ints = partial(integers, dtype="f4"), partial(integers, dtype="i4")
INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"


def uniform(shape, high=1, dtype="f4"):
    return (np.random.default_rng(0).random(shape) * high).astype(dtype)


def test_vector_add():
    a, b, c = floats(1000), uniform(1000), np.zeros(1000, "f4")
    source = f"""
    #include <stdio.h>
    #include <cuda_runtime.h>
    __global__ void add(const float* a, const float* b, float* c, int n) {{
        {INDEX} if (i < n) c[i] = a[i] + b[i];
    }}"""
    run(source, 4, 256, (a, b, c, 1000))
    assert_array_equal(c, a + b)


def test_saxpy_in_place_with_a_grid_stride_loop():
    x, y = floats(5000), floats(5000, seed=1)
    expected = 2.5 * x + y
    source = """__global__ void saxpy(size_t n, float a, float* x, float* y) {
        for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
             i += blockDim.x * gridDim.x) y[i] = a * x[i] + y[i];
    }"""
    run(source, 3, 96, (5000, 2.5, x, y))
    assert_array_equal(y, expected)


def test_more_blocks_than_one_batch():
    x = floats(70_000)
    expected = 2 * x
    source = f"__global__ void f(float* x, int n) {{ {INDEX} if (i < n) x[i] *= 2; }}"
    run(source, 274, 256, (x, len(x)))
    assert_array_equal(x, expected)


def test_three_dimensional_grid_and_blocks():
    out = np.zeros((4, 9, 10), "i4")
    source = """__global__ void f(int* out) {
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
        int z = blockIdx.z * blockDim.z + threadIdx.z;
        out[(z * 9 + y) * 10 + x] = 100 * z + 10 * y + x;
    }"""
    run(source, (2, 3, 2), (5, 3, 2), (out,))
    z, y, x = np.indices(out.shape)
    assert_array_equal(out, 100 * z + 10 * y + x)


def test_colour_to_grey():
    image, grey = uniform((19, 23, 3), 256, "u1"), np.zeros((19, 23), "u1")
    source = """__global__ void f(const uchar3* in, unsigned char* out, int h, int w) {
        int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
        if (x >= w || y >= h) return;
        uchar3 p = in[y * w + x];
        out[y * w + x] = 0.25f * p.x + 0.5f * p.y + 0.25f * p.z;
    }"""
    run(source, (2, 2), (16, 16), (image, grey, 19, 23))
    assert_array_equal(grey, (image @ [0.25, 0.5, 0.25]).astype("u1"))


def test_box_blur():
    image, out = uniform((13, 21), 256, "u1"), np.zeros((13, 21), "u1")
    source = """__global__ void f(unsigned char* in, unsigned char* out, int h, int w) {
        int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, sum = 0, n = 0;
        if (x < w && y < h) {
            for (int r = y - 1; r <= y + 1; ++r)
                for (int c = x - 1; c <= x + 1; ++c) {
                    if (r < 0 || r >= h || c < 0 || c >= w) continue;
                    sum += in[r * w + c], ++n;
                }
            out[y * w + x] = sum / n;
        }
    }"""
    run(source, (3, 2), (8, 8), (image, out, 13, 21))
    for y, x in np.ndindex(out.shape):
        assert out[y, x] == int(
            image[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].mean()
        )


def test_transpose_through_a_padded_tile():
    a, out = uniform((45, 70)), np.zeros((70, 45), "f4")
    source = """__global__ void f(const float* in, float* out, int h, int w) {
        __shared__ float tile[32][33];
        int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
        for (int j = 0; j < 32; j += 8)
            if (x < w && y + j < h) tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * w + x];
        __syncthreads();
        x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
        for (int j = 0; j < 32; j += 8)
            if (x < h && y + j < w) out[(y + j) * h + x] = tile[threadIdx.x][threadIdx.y + j];
    }"""
    total = run(source, (3, 2), (32, 8), (a, out, 45, 70)).total
    assert_array_equal(out, a.T)
    assert total["shared_load_conflicts"] == 0


def test_convolution_with_a_constant_mask_and_a_halo():
    x, mask, out = floats(200), floats(5, seed=2), np.zeros(200, "f4")
    source = f"""__constant__ float mask[5];
    __global__ void f(const float* x, float* out, int n) {{
        __shared__ float tile[64 + 4];
        {INDEX} int t = threadIdx.x;
        tile[t + 2] = i < n ? x[i] : 0;
        if (t < 2) tile[t] = i >= 2 ? x[i - 2] : 0, tile[t + 66] = i + 64 < n ? x[i + 64] : 0;
        __syncthreads();
        float sum = 0;
        for (int j = 0; j < 5; ++j) sum += mask[j] * tile[t + j];
        if (i < n) out[i] = sum;
    }}"""
    run(source, 4, 64, (x, out, 200), variables={"mask": mask})
    assert_array_equal(out, np.correlate(x, mask, "same"))


def test_initialised_tables_and_a_device_counter():
    out, calls = np.zeros(40, "f4"), np.zeros(1, "i4")
    source = """__constant__ float weights[3] = {0.5f, -1, 8};
    __device__ short offsets[2][2] = {{1, -2}, {3, 4}};
    __device__ int calls;
    __global__ void f(float* out) {
        int t = threadIdx.x;
        out[t] = weights[t % 3] + offsets[t % 2][t / 20];
        atomicAdd(&calls, 1);
    }"""
    run(source, 1, 40, (out,), variables={"calls": calls})
    t = np.arange(40)
    offsets = np.array([[1, -2], [3, 4]])[t % 2, t // 20]
    assert_array_equal(out, np.array([0.5, -1, 8])[t % 3] + offsets)
    assert calls == 40


def test_tiled_matmul_as_a_template_on_structs():
    a, b, c = floats((24, 16)), floats((16, 40)), np.zeros((24, 40), "f4")
    source = """struct Matrix { int width; float* at; };
    template <int T> __global__ void multiply(Matrix a, Matrix b, Matrix c) {
        __shared__ float as[T][T], bs[T][T];
        int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * T + y, col = blockIdx.x * T + x;
        float sum = 0;
        for (int k0 = 0; k0 < a.width; k0 += T) {
            as[y][x] = a.at[row * a.width + k0 + x], bs[y][x] = b.at[(k0 + y) * b.width + col];
            __syncthreads();
            for (int k = 0; k < T; ++k) sum += as[y][k] * bs[k][x];
            __syncthreads();
        }
        c.at[row * c.width + col] = sum;
    }"""
    run(source, (5, 3), (8, 8), ((16, a), (40, b), (40, c)), kernel="multiply<8>")
    assert_array_equal(c, a @ b)


def test_reduction_with_interleaved_threads():
    x, out = ints(512), np.zeros(4, "i4")
    source = f"""__global__ void f(const int* x, int* out) {{
        extern __shared__ int s[];
        {INDEX} unsigned t = threadIdx.x;
        s[t] = x[i];
        for (unsigned step = 1; step < blockDim.x; step *= 2) {{
            __syncthreads();
            if (t % (2 * step) == 0) s[t] += s[t + step];
        }}
        if (t == 0) out[blockIdx.x] = s[0];
    }}"""
    run(source, 4, 128, (x, out), shared_bytes=512)
    assert_array_equal(out, x.reshape(4, -1).sum(1))


def test_reduction_in_global_memory():
    x = ints(256)
    expected = x.reshape(2, -1).sum(1)
    source = """__global__ void f(int* x) {
        x += blockIdx.x * 128;
        for (int step = 64; step > 0; step /= 2) {
            if (threadIdx.x < step) x[threadIdx.x] += x[threadIdx.x + step];
            __syncthreads();
        }
    }"""
    run(source, 2, 64, (x,))
    assert_array_equal(x[::128], expected)


def test_reduction_whose_last_warp_uses_syncwarp():
    x, out = floats(128), np.zeros(1, "f4")
    source = """__global__ void f(const float* x, float* out) {
        __shared__ float s[64];
        int t = threadIdx.x;
        s[t] = x[t] + x[t + 64];
        __syncthreads();
        if (t < 32) {
            float v = s[t];
            for (int step = 32; step > 0; step /= 2) {
                v += s[t + step]; __syncwarp();
                s[t] = v; __syncwarp();
            }
            if (t == 0) *out = v;
        }
    }"""
    run(source, 1, 64, (x, out))
    assert out == x.sum()


def test_dot_product_by_shuffles_and_one_atomic():
    a, b, out = floats(1000), floats(1000, seed=1), np.zeros(1, "f4")
    source = f"""__device__ float warp_sum(float v) {{
        for (int d = warpSize / 2; d > 0; d /= 2) v += __shfl_down_sync(0xffffffff, v, d);
        return v;
    }}
    __global__ void f(const float* a, const float* b, float* out, int n) {{
        __shared__ float parts[32];
        {INDEX} int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        float v = warp_sum(i < n ? a[i] * b[i] : 0);
        if (lane == 0) parts[warp] = v;
        __syncthreads();
        if (warp == 0) {{
            v = warp_sum(lane < blockDim.x / 32 ? parts[lane] : 0);
            if (lane == 0) atomicAdd(out, v);
        }}
    }}"""
    run(source, 8, 128, (a, b, out, 1000))
    assert out == a @ b


def test_reduction_in_half_a_warp_ignores_the_junk_from_absent_lanes():
    x, out = ints(16), np.zeros(1, "i4")
    source = """__global__ void f(const int* x, int* out) {
        int v = x[threadIdx.x];
        for (int d = 8; d > 0; d /= 2) v += __shfl_down_sync(0xffff, v, d);
        if (threadIdx.x == 0) *out = v;
    }"""
    run(source, 1, 16, (x, out))
    assert out == x.sum()


def test_last_block_adds_up_after_a_fence():
    x, parts, out = ints(320), np.zeros(5, "i4"), np.zeros(1, "i4")
    source = f"""__device__ unsigned done;
    __global__ void f(const int* x, int* parts, int* out) {{
        __shared__ int sum; __shared__ bool last;
        {INDEX}
        if (threadIdx.x == 0) sum = 0;
        __syncthreads();
        atomicAdd(&sum, x[i]);
        __syncthreads();
        if (threadIdx.x == 0) {{
            parts[blockIdx.x] = sum;
            __threadfence();
            last = atomicInc(&done, gridDim.x) == gridDim.x - 1;
        }}
        __syncthreads();
        if (last && threadIdx.x < gridDim.x) atomicAdd(out, parts[threadIdx.x]);
    }}"""
    run(source, 5, 64, (x, parts, out))
    assert out == x.sum()


def test_scan_between_two_buffers():
    x, out = ints(100), np.zeros(100, "i4")
    source = """__global__ void f(const int* x, int* out, int n) {
        __shared__ int first[100], second[100];
        int t = threadIdx.x, *from = first, *to = second;
        from[t] = x[t];
        for (int d = 1; d < n; d *= 2) {
            __syncthreads();
            to[t] = from[t] + (t >= d ? from[t - d] : 0);
            int* swap = from; from = to; to = swap;
        }
        out[t] = from[t];
    }"""
    run(source, 1, 100, (x, out, 100))
    assert_array_equal(out, x.cumsum())


def test_work_efficient_scan():
    x, out = ints(128), np.zeros(128, "i4")
    source = """__global__ void f(const int* x, int* out, int n) {
        extern __shared__ int s[];
        int t = threadIdx.x, gap = 1;
        s[2 * t] = x[2 * t], s[2 * t + 1] = x[2 * t + 1];
        for (int d = n / 2; d > 0; d /= 2, gap *= 2) {
            __syncthreads();
            if (t < d) s[gap * (2 * t + 2) - 1] += s[gap * (2 * t + 1) - 1];
        }
        if (t == 0) s[n - 1] = 0;
        for (int d = 1; d < n; d *= 2) {
            gap /= 2;
            __syncthreads();
            int a = gap * (2 * t + 1) - 1, b = a + gap;
            if (t < d) { int left = s[a]; s[a] = s[b]; s[b] += left; }
        }
        __syncthreads();
        out[2 * t] = s[2 * t], out[2 * t + 1] = s[2 * t + 1];
    }"""
    run(source, 1, 64, (x, out, 128), shared_bytes=512)
    assert_array_equal(out, x.cumsum() - x)


def test_scan_of_doubles_by_shuffles_within_groups_of_eight():
    x = integers(64)
    expected = x.reshape(-1, 8).cumsum(1).ravel()
    source = """__global__ void f(double* x) {
        double v = x[threadIdx.x];
        for (int d = 1; d < 8; d *= 2) {
            double below = __shfl_up_sync(~0, v, d, 8);
            if (threadIdx.x % 8 >= d) v += below;
        }
        x[threadIdx.x] = v;
    }"""
    run(source, 1, 64, (x,))
    assert_array_equal(x, expected)


def test_histogram_with_private_bins():
    x, bins = uniform(3000, 64, "u1"), np.zeros(64, "u4")
    source = f"""__global__ void f(const unsigned char* x, unsigned* bins, int n) {{
        __shared__ unsigned own[64];
        if (threadIdx.x < 64) own[threadIdx.x] = 0;
        __syncthreads();
        for ({INDEX} i < n; i += blockDim.x * gridDim.x) atomicAdd(&own[x[i]], 1);
        __syncthreads();
        if (threadIdx.x < 64) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
    }}"""
    run(source, 3, 128, (x, bins, 3000))
    assert_array_equal(bins, np.bincount(x))


def test_every_integer_atomic():
    x, out = ints(70) * 1000 + 17, np.array([0, 0, 0, -1, 0, 0, 0, 0, 0], "i4")
    wide = np.zeros(1, "u8")
    source = """__global__ void f(const int* x, int* out, unsigned long long* wide) {
        int v = x[threadIdx.x];
        atomicMin(out, v); atomicMax(out + 1, v); atomicSub(out + 2, v);
        atomicAnd(out + 3, v); atomicOr(out + 4, v); atomicXor(out + 5, v);
        atomicInc((unsigned*)out + 6, 8); atomicDec((unsigned*)out + 7, 8);
        atomicExch(out + 8, v); atomicAdd(wide, 1ull << 40);
    }"""
    run(source, 1, 70, (x, out, wide))
    bits = [f.reduce(x) for f in (np.bitwise_and, np.bitwise_or, np.bitwise_xor)]
    assert_array_equal(out[:8], [x.min(), x.max(), -x.sum(), *bits, 70 % 9, -70 % 9])
    assert out[8] in x
    assert wide == 70 << 40


def test_atomic_maximum_of_floats_by_compare_and_swap():
    x, out = uniform(200), np.zeros(1, "f4")
    source = f"""__global__ void f(const float* x, float* out) {{
        {INDEX} int old = *(int*)out, assumed;
        do {{
            assumed = old;
            float larger = fmaxf(x[i], __int_as_float(assumed));
            old = atomicCAS((int*)out, assumed, __float_as_int(larger));
        }} while (old != assumed);
    }}"""
    run(source, 2, 100, (x, out))
    assert out == x.max()


def test_spin_lock():
    lock, count = np.zeros(1, "i4"), np.zeros(1, "i4")
    source = """__global__ void f(int* lock, int* count) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        __threadfence();
        *count += 1;
        __threadfence();
        atomicExch(lock, 0);
    }"""
    run(source, 2, 40, (lock, count))
    assert (lock, count) == (0, 80)


def test_blocks_wait_for_each_other_through_a_flag():
    out, turn = np.zeros(4, "i4"), np.array([3], "i4")
    source = """__global__ void f(int* out, volatile int* turn) {
        int b = blockIdx.x;
        if (threadIdx.x == 0) while (*turn != b) {}
        __syncthreads();
        if (threadIdx.x == 5) out[b] = b == 3 ? 1 : 2 * out[b + 1];
        __syncthreads();
        if (threadIdx.x == 0) { __threadfence(); *turn = b - 1; }
    }"""
    run(source, 4, 32, (out, turn))
    assert_array_equal(out, [8, 4, 2, 1])


def test_stream_compaction_by_ballot():
    x, out, count = ints(300), np.zeros(300, "i4"), np.zeros(1, "i4")
    source = f"""__global__ void f(const int* x, int* out, int* count, int n) {{
        {INDEX} int lane = threadIdx.x % 32, start;
        if (i < n && x[i] > 0) {{
            unsigned keepers = __activemask();
            int leader = __ffs(keepers) - 1;
            if (lane == leader) start = atomicAdd(count, __popc(keepers));
            start = __shfl_sync(keepers, start, leader);
            out[start + __popc(keepers & ((1u << lane) - 1))] = x[i];
        }}
    }}"""
    run(source, 3, 128, (x, out, count, 300))
    assert_array_equal(np.sort(out[: count[0]]), np.sort(x[x > 0]))


def test_votes_matches_and_warp_reductions():
    x, out = np.r_[ints(32), np.full(32, 2, "i4")], np.zeros((9, 64), "i4")
    source = """__global__ void f(const int* x, int (*out)[64]) {
        int t = threadIdx.x, v = x[t], same;
        out[0][t] = __ballot_sync(~0, v > 0); out[1][t] = __any_sync(~0, v < 0);
        out[2][t] = __all_sync(~0, v > 0); out[3][t] = __popc(__match_any_sync(~0, v));
        out[4][t] = __reduce_add_sync(~0, v); out[5][t] = __reduce_min_sync(~0, v);
        __match_all_sync(~0, v, &same); out[6][t] = same;
        out[7][t] = __syncthreads_count(v > 0);
        out[8][t] = 2 * __syncthreads_or(v < 0) + __syncthreads_and(v < 0);
    }"""
    run(source, 1, 64, (x, out))
    for v, got in zip(x.reshape(2, 32), np.hsplit(out, 2), strict=True):
        ballot = np.packbits(v > 0, bitorder="little").view("i4")
        expected = [ballot, any(v < 0), all(v > 0), (v == v[:, None]).sum(1), v.sum()]
        expected += [v.min(), np.ptp(v) == 0, sum(x > 0), 2]
        assert_array_equal(got, np.broadcast_arrays(*expected))


def test_syncwarp_on_both_sides_of_a_branch():
    out = np.zeros(32, "i4")
    source = """__global__ void f(int* out) {
        __shared__ int s[32];
        int t = threadIdx.x;
        if (t % 2) { s[t] = t; __syncwarp(); out[t] = s[t - 1]; }
        else { s[t] = out[t] - t; __syncwarp(); atomicAdd(out + t, s[t + 1]); }
    }"""
    run(source, 1, 32, (out,))
    partner = np.arange(32) ^ 1
    assert_array_equal(out, np.where(partner % 2, partner, -partner))


def test_shuffles_and_votes_on_both_sides_of_a_branch():
    x, votes = np.arange(64, dtype="i4"), np.zeros(64, "i4")
    source = """__global__ void f(int* x, int* votes) {
        int t = threadIdx.x;
        if (t % 2) {
            x[t] = __shfl_xor_sync(~0, x[t], 1);
            votes[t] = __ballot_sync(~0, t % 32 == 1);
        } else {
            atomicExch(x + t, __shfl_xor_sync(~0, -x[t], 3));
            atomicExch(votes + t, __ballot_sync(~0, t % 32 == 4));
        }
    }"""
    run(source, 1, 64, (x, votes))
    t = np.arange(64)
    assert_array_equal(x, np.where(t % 2, -(t ^ 1), t ^ 3))
    assert (votes == 0b10010).all()


def test_softmax():
    x, out = uniform((5, 77), 200), np.zeros((5, 77), "f4")
    source = """__global__ void f(const float* x, float* out, int n) {
        x += blockIdx.x * n, out += blockIdx.x * n;
        float top = -INFINITY, sum = 0;
        for (int j = threadIdx.x; j < n; j += 32) top = fmaxf(top, x[j]);
        for (int d = 16; d; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0, top, d));
        for (int j = threadIdx.x; j < n; j += 32) sum += expf(x[j] - top);
        for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0, sum, d);
        for (int j = threadIdx.x; j < n; j += 32) out[j] = expf(x[j] - top) / sum;
    }"""
    run(source, 5, 32, (x, out, 77))
    e = np.exp((x - x.max(1, keepdims=True)).astype(float))
    assert_allclose(out, e / e.sum(1, keepdims=True), rtol=1e-6, atol=1e-40)


def test_bitonic_sort():
    x = uniform(128)
    expected = np.sort(x)
    source = """__global__ void f(float* x) {
        __shared__ float s[128];
        int t = threadIdx.x;
        s[t] = x[t];
        __syncthreads();
        for (int k = 2; k <= blockDim.x; k *= 2)
            for (int j = k / 2; j > 0; j /= 2) {
                int u = t ^ j;
                if (u > t && (s[t] > s[u]) == !(t & k)) { float v = s[t]; s[t] = s[u]; s[u] = v; }
                __syncthreads();
            }
        x[t] = s[t];
    }"""
    run(source, 1, 128, (x,))
    assert_array_equal(x, expected)


def test_insertion_sort_in_a_local_array():
    x = uniform((40, 12))
    expected = np.sort(x)
    source = """__global__ void f(float* x, int n) {
        float own[16];
        x += threadIdx.x * n;
        for (int i = 0; i < n; ++i) {
            int j = i;
            while (j > 0 && own[j - 1] > x[i]) own[j] = own[j - 1], --j;
            own[j] = x[i];
        }
        for (int i = 0; i < n; ++i) x[i] = own[i];
    }"""
    run(source, 1, 40, (x, 12))
    assert_array_equal(x, expected)


def test_binary_search_with_an_early_return():
    table, out = np.arange(0, 300, 3, "i4"), np.zeros(200, "i4")
    source = """__global__ void f(const int* table, int n, int* out) {
        int key = threadIdx.x, low = 0, high = n - 1;
        while (low <= high) {
            int middle = (low + high) / 2;
            if (table[middle] == key) { out[key] = middle; return; }
            if (table[middle] < key) low = middle + 1; else high = middle - 1;
        }
        out[key] = -1;
    }"""
    run(source, 1, 200, (table, 100, out))
    keys = np.arange(200)
    assert_array_equal(out, np.where(keys % 3, -1, keys // 3))


def test_collatz_in_64_bits():
    def steps(n):
        return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    out = np.zeros(64, "i4")
    source = """__global__ void f(int* out, long long first) {
        int count = 0;
        for (long long n = first + threadIdx.x; n != 1; ++count) n = n % 2 ? 3 * n + 1 : n / 2;
        out[threadIdx.x] = count;
    }"""
    run(source, 1, 64, (out, 2**33))
    assert out.tolist() == [steps(2**33 + t) for t in range(64)]


def test_mandelbrot_in_doubles():
    out = np.zeros((16, 16), "i4")
    source = """__global__ void f(int* out) {
        double cx = threadIdx.x / 7.0 - 1.6, cy = threadIdx.y / 7.0 - 1.1, x = 0, y = 0;
        int n = 0;
        for (; n < 20; ++n) {
            if (x * x + y * y > 4) break;
            double next = x * x - y * y + cx;
            y = 2 * x * y + cy, x = next;
        }
        out[threadIdx.y * 16 + threadIdx.x] = n;
    }"""
    run(source, 1, (16, 16), (out,))
    for y, x in np.ndindex(16, 16):
        z, n = 0, 0
        while n < 20 and abs(z) <= 2:
            z, n = z * z + complex(x / 7 - 1.6, y / 7 - 1.1), n + 1
        assert out[y, x] == n


def test_switch_and_goto():
    x = np.arange(64, dtype="i4")
    cases = "".join(f"case {c}: v = x[t] * {c + 2} % n; break;" for c in range(3, 12))
    source = f"""__global__ void f(int* x, int n) {{
        int t = threadIdx.x, v = 0;
        switch (t % 16) {{
            case 0: v = 5;
            case 1: v += 7; break;
            case 2: goto done;
            {cases}
            default: v = -1;
        }}
        x[t] = v;
    done:;
    }}"""
    run(source, 1, 64, (x, 37))
    c = np.arange(64) % 16
    t = np.arange(64)
    choices = [12, 7, t, t * (c + 2) % 37]
    assert_array_equal(x, np.select([c == 0, c == 1, c == 2, c < 12], choices, -1))


def test_recursion():
    out = np.zeros(12, "i4")
    source = """__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    __global__ void f(int* out) { out[threadIdx.x] = fib(threadIdx.x); }"""
    run(source, 1, 12, (out,))
    assert out.tolist() == [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]


def test_function_pointers_that_return_structs():
    x = floats((32, 2))
    expected = np.where(np.arange(32)[:, None] % 2, x[:, ::-1], -x)
    source = """__device__ float2 negate(float2 v) { return {-v.x, -v.y}; }
    __device__ float2 swap(float2 v) { return {v.y, v.x}; }
    __device__ float2 (*table[])(float2) = {negate, swap};
    __global__ void f(float2* x) { x[threadIdx.x] = table[threadIdx.x % 2](x[threadIdx.x]); }"""
    run(source, 1, 32, (x,))
    assert_array_equal(x, expected)


def test_a_pointer_into_either_kind_of_memory_and_a_barrier_in_a_function():
    x, out = floats(64), np.zeros(64, "f4")
    source = """__device__ __noinline__ float wait_and_read(const float* p) {
        __syncthreads();
        return *p;
    }
    __global__ void f(const float* x, float* out) {
        __shared__ float s[64];
        int t = threadIdx.x;
        s[63 - t] = x[t];
        out[t] = wait_and_read(t % 2 ? s + t : x + t);
    }"""
    run(source, 1, 64, (x, out))
    assert_array_equal(out, np.where(np.arange(64) % 2, x[::-1], x))


def test_sparse_matrix_times_vector():
    a, x, y = floats((50, 30)).clip(1) - 1, floats(30), np.zeros(50, "f4")
    rows, columns = np.nonzero(a)
    starts = np.searchsorted(rows, np.arange(51)).astype("i4")
    source = """__global__ void f(const int* __restrict__ starts, const int* columns,
                                  const float* values, const float* x, float* y) {
        int row = threadIdx.x;
        float sum = 0;
        for (int j = starts[row]; j < starts[row + 1]; ++j) sum += values[j] * __ldg(x + columns[j]);
        y[row] = sum;
    }"""
    run(source, 1, 50, (starts, columns.astype("i4"), a[rows, columns], x, y))
    assert_array_equal(y, a @ x)


def test_gravity_with_float4():
    bodies, out = uniform((48, 4)), np.zeros((48, 4), "f4")
    source = """__global__ void f(const float4* bodies, float4* out) {
        __shared__ float4 s[48];
        float4 me = s[threadIdx.x] = bodies[threadIdx.x], pull = make_float4(0, 0, 0, 0);
        __syncthreads();
        for (float4 b : s) {
            float x = b.x - me.x, y = b.y - me.y, z = b.z - me.z;
            float r = rsqrtf(x * x + y * y + z * z + 0.1f), k = b.w * r * r * r;
            pull.x += k * x, pull.y += k * y, pull.z += k * z;
        }
        out[threadIdx.x] = pull;
    }"""
    run(source, 1, 48, (bodies, out))
    d = bodies[None, :, :3].astype(float) - bodies[:, None, :3]
    k = bodies[:, 3] * ((d * d).sum(2) + 0.1) ** -1.5
    assert_allclose(out[:, :3], (k[..., None] * d).sum(1), atol=1e-4)


def test_game_of_life_on_bools():
    board, out = uniform((12, 12)) > 0.6, np.zeros((12, 12), bool)
    source = """__global__ void f(const bool* in, bool* out, int n) {
        __shared__ bool s[12][12];
        int x = threadIdx.x, y = threadIdx.y, near = 0;
        s[y][x] = in[y * n + x];
        __syncthreads();
        for (int dy = -1; dy < 2; ++dy)
            for (int dx = -1; dx < 2; ++dx) near += s[(y + dy + n) % n][(x + dx + n) % n];
        out[y * n + x] = near == 3 || (near == 4 && s[y][x]);
    }"""
    run(source, 1, (12, 12), (board, out, 12))
    near = sum(np.roll(board, (y - 1, x - 1), (0, 1)) for y, x in np.ndindex(3, 3))
    assert_array_equal(out, (near == 3) | (board & (near == 4)))


def test_many_threads_raise_one_flag():
    x, found = ints(200), np.zeros(1, "i4")
    source = (
        f"__global__ void f(int* x, int* found) {{ {INDEX} if (x[i] > 0) *found = 1; }}"
    )
    run(source, 2, 100, (x, found))
    assert found == 1


def test_random_numbers_from_a_hash():
    out = np.zeros(64, "u8")
    source = """#include <stdint.h>
    __global__ void f(uint64_t* out) {
        uint64_t z = (threadIdx.x + 1) * 0x9e3779b97f4a7c15ull;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
        out[threadIdx.x] = (z << 13 | z >> 51) % 1000000007;
    }"""
    run(source, 1, 64, (out,))
    for t, got in enumerate(out.tolist()):
        z = (t + 1) * 0x9E3779B97F4A7C15 % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        assert got == (z << 13 | z >> 51) % 2**64 % 1000000007


def test_option_prices_in_doubles():
    price, out = 50 + uniform(64, 100, "f8"), np.zeros(64)
    source = """#include <math.h>
    __global__ void f(const double* price, double* out, double strike, double sigma) {
        double s = price[threadIdx.x], d = log(s / strike) / sigma + pow(sigma, 1.0) / 2;
        out[threadIdx.x] = s * normcdf(d) - strike * 0.5 * erfc((sigma - d) / sqrt(2.0));
    }"""
    run(source, 1, 64, (price, out, 100, 0.3))
    d = np.log(price / 100) / 0.3 + 0.15
    cdf = np.vectorize(lambda x: math.erfc(-x / 2**0.5) / 2)
    assert_allclose(out, price * cdf(d) - 100 * cdf(d - 0.3), rtol=1e-12)


def test_half_precision():
    a, b, out = (
        floats(64).astype("f2"),
        uniform(64).astype("f2"),
        np.zeros((2, 64), "f2"),
    )
    source = """#include <cuda_fp16.h>
    __global__ void f(const half* a, const half* b, half* out, half scale) {
        int t = threadIdx.x;
        out[t] = a[t] > b[t] ? a[t] * scale : __float2half(__half2float(b[t]) / 3);
        if (t < 32) ((half2*)out)[32 + t] =
            __hfma2(((half2*)a)[t], ((half2*)b)[t], __floats2half2_rn(t, 2));
    }"""
    run(source, 1, 64, (a, b, out, np.float16(0.1)))
    assert_array_equal(out[0], np.where(a > b, a * np.float16(0.1), b / 3))
    addend = np.c_[np.arange(32), np.full(32, 2)].ravel()
    assert_array_equal(out[1], (a.astype(float) * b + addend).astype("f2"))


def test_two_stage_pipeline_of_asynchronous_copies():
    x, out = floats((5, 64, 4)), np.zeros(64, "f4")
    source = """#include <cuda_pipeline_primitives.h>
    __global__ void f(const float4* x, float* out, int tiles) {
        __shared__ float4 s[2][64];
        int t = threadIdx.x;
        float sum = 0;
        __pipeline_memcpy_async(&s[0][t], x + t, 16);
        __pipeline_commit();
        for (int i = 0; i < tiles; ++i) {
            if (i + 1 < tiles) __pipeline_memcpy_async(&s[~i & 1][t], x + 64 * (i + 1) + t, 16);
            __pipeline_commit();
            __pipeline_wait_prior(1);
            __syncthreads();
            sum += s[i & 1][63 - t].x + s[i & 1][63 - t].w;
            __syncthreads();
        }
        out[t] = sum;
    }"""
    total = run(source, 1, 64, (x, out, 5)).total
    assert_array_equal(out, x[:, ::-1, ::3].sum((0, 2)))
    assert (total["copy_waits"], total["copy_drains"]) == (2 * 5, 2)  # of two warps


@pytest.mark.parametrize("n", [40, 42])
def test_asynchronous_copy_fills_a_ragged_edge_with_zeros(n):
    x, out = uniform(n), np.ones(64, "f4")
    source = r"""__global__ void f(const float* x, float* out, int n) {
        __shared__ __align__(16) float s[64];
        int i = 4 * threadIdx.x, bytes = 4 * max(0, min(4, n - i));
        unsigned to = __cvta_generic_to_shared(s + i);
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.wait_all;"
                     :: "r"(to), "l"(x + i), "r"(bytes) : "memory");
        for (int j = i; j < i + 4; ++j) out[j] = s[j];
    }"""
    run(source, 1, 16, (x, out, n))
    assert_array_equal(out, np.pad(x, (0, 64 - n)))


def test_cooperative_groups():
    x, out = ints(64), np.zeros(8, "i4")
    source = """#include <cooperative_groups.h>
    namespace cg = cooperative_groups;
    __global__ void f(const int* x, int* out) {
        __shared__ int s[64];
        auto block = cg::this_thread_block();
        auto tile = cg::tiled_partition<8>(block);
        int t = block.thread_rank();
        s[t] = x[t];
        tile.sync();
        int v = s[t ^ 1];
        for (int d = 4; d; d /= 2) v += tile.shfl_down(v, d);
        block.sync();
        if (tile.thread_rank() == 0) out[t / 8] = v;
    }"""
    run(source, 1, 64, (x, out))
    assert_array_equal(out, x.reshape(8, 8).sum(1))


def test_hello_world(capsys):
    source = r"""__global__ void f(float x) {
        if (threadIdx.x < 2)
            printf("%s %d of %u: %5.2f%% %c %lld\n", "thread", -(int)threadIdx.x, blockDim.x,
                   x, 'a' + threadIdx.x, 1ll << 40);
    }"""
    run(source, 1, 32, (1.5,))
    lines = [f"thread {-t} of 32:  1.50% {'ab'[t]} {2**40}\n" for t in (0, 1)]
    assert capsys.readouterr().out == "".join(lines)
