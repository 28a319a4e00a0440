// The Metal twins of kernels.cl, statement for statement.
#include <metal_stdlib>
using namespace metal;

kernel void negate(device const float *in, device float *out, uint i [[thread_position_in_grid]]) {
  out[i] = -in[i];
}

kernel void accum3d(device const float *in, device float *acc, uint3 id [[thread_position_in_grid]],
                    uint3 size [[threads_per_grid]]) {
  size_t i = (size_t(id.z) * size.y + id.y) * size.x + id.x;
  acc[i] += in[i];
}

// One compare-exchange per thread; j is the partner distance, k the run length.
kernel void bitonic(device uint *d, constant uint &j, constant uint &k, uint t [[thread_position_in_grid]]) {
  uint lo = ((t & ~(j - 1)) << 1) | (t & (j - 1)), hi = lo | j;
  uint a = d[lo], b = d[hi];
  bool up = (lo & k) == 0;
  d[lo] = up ? min(a, b) : max(a, b);
  d[hi] = up ? max(a, b) : min(a, b);
}

constant short C[64] = {
    64, 64, 64, 64, 64, 64, 64, 64,     89, 75, 50, 18, -18, -50, -75, -89,
    83, 36, -36, -83, -83, -36, 36, 83, 75, -18, -89, -50, 50, 89, 18, -75,
    64, -64, -64, 64, 64, -64, -64, 64, 50, -89, 18, 75, -75, -18, 89, -50,
    36, -83, 83, -36, -36, 83, -83, 36, 18, -50, 75, -89, 89, -75, 50, -18};

// One coefficient per thread, one 8x8 block per threadgroup.
kernel void dct8x8(device const short *in, device short *out, uint2 id [[thread_position_in_grid]],
                   uint2 size [[threads_per_grid]], uint2 local [[thread_position_in_threadgroup]]) {
  threadgroup short s[64], t[64];
  uint x = local.x, y = local.y;
  size_t i = size_t(id.y) * size.x + id.x;
  s[y * 8 + x] = in[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  int a = 0;
  for (int k = 0; k < 8; k++) a += C[x * 8 + k] * s[y * 8 + k];
  t[y * 8 + x] = a >> 7;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  a = 0;
  for (int k = 0; k < 8; k++) a += C[y * 8 + k] * t[k * 8 + x];
  out[i] = a >> 8;
}

// C[m x n] = A[m x kk] * B[kk x n], 16x16 tiles.
kernel void matmul(device const float *A, device const float *B, device float *Cm, constant uint &kk,
                   uint2 id [[thread_position_in_grid]], uint2 size [[threads_per_grid]],
                   uint2 local [[thread_position_in_threadgroup]]) {
  threadgroup float As[256], Bs[256];
  uint x = local.x, y = local.y, col = id.x, row = id.y, n = size.x;
  float acc = 0;
  for (uint t = 0; t < kk; t += 16) {
    As[y * 16 + x] = A[row * kk + t + x];
    Bs[y * 16 + x] = B[(t + y) * n + col];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint k = 0; k < 16; k++) acc += As[y * 16 + k] * Bs[k * 16 + x];
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  Cm[row * n + col] = acc;
}

kernel void reduce(device const float *in, device float *out, uint id [[thread_position_in_grid]],
                   uint l [[thread_position_in_threadgroup]], uint group [[threadgroup_position_in_grid]]) {
  threadgroup float s[256];
  s[l] = in[id];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint d = 128; d > 0; d >>= 1) {
    if (l < d) s[l] += s[l + d];
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  if (l == 0) out[group] = s[0];
}

kernel void histogram(device const uint *in, device atomic_uint *bins, uint id [[thread_position_in_grid]]) {
  atomic_fetch_add_explicit(&bins[in[id] & 255], 1, memory_order_relaxed);
}

kernel void mandelbrot(device uint *out, uint2 id [[thread_position_in_grid]], uint2 size [[threads_per_grid]]) {
  uint px = id.x, py = id.y, w = size.x, h = size.y;
  float cx = -2.0f + 3.0f * px / w, cy = -1.5f + 3.0f * py / h, x = 0, y = 0;
  uint i = 0;
  for (; i < 256 && x * x + y * y <= 4.0f; i++) {
    float t = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = t;
  }
  out[py * w + px] = i;
}
