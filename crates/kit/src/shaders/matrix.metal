// Each thread computes eight rows of one column. LEFT, RIGHT and RESULT are the types of the elements.
#include <metal_stdlib>
using namespace metal;

constant uint ROWS = 8;

// In elements.
struct Layout {
  ulong start, row, batch;
};

kernel void MPSMatrixMultiplication(const device LEFT* leftMatrix, const device RIGHT* rightMatrix,
                                    device RESULT* resultMatrix, constant Layout* layouts, constant uint4& extent,
                                    constant float2& factors, uint3 id [[thread_position_in_grid]]) {
  leftMatrix += layouts[0].start + id.z * layouts[0].batch;
  rightMatrix += layouts[1].start + id.z * layouts[1].batch;
  resultMatrix += layouts[2].start + id.z * layouts[2].batch;
  ulong left_row = layouts[0].row, right_row = layouts[1].row;
  uint first = id.y * ROWS, last = extent.x - 1;

  float sums[ROWS] = {};
  for (uint k = 0; k < extent.z; ++k) {
    float right = rightMatrix[TRANSPOSE_RIGHT ? id.x * right_row + k : k * right_row + id.x];
#pragma unroll
    for (uint i = 0; i < ROWS; ++i) {
      uint row = min(first + i, last);
      sums[i] += float(leftMatrix[TRANSPOSE_LEFT ? k * left_row + row : row * left_row + k]) * right;
    }
  }
#pragma unroll
  for (uint i = 0; i < ROWS; ++i) {
    if (first + i > last) break;
    device RESULT& result = resultMatrix[(first + i) * layouts[2].row + id.x];
    float value = factors.x * sums[i];
    if (factors.y != 0) value += factors.y * float(result);
    result = RESULT(value);
  }
}
