// A Gaussian blur along the rows of a texture, and then along the columns of that result.
#include <metal_stdlib>
using namespace metal;

struct Blur {
  // Of the result of the first pass.
  int width, height;
  int radius, clamps;
};

kernel void MPSImageGaussianBlur_rows(texture2d<float> sourceTexture, device float4* rows, const device float* weights,
                                      constant Blur& blur, uint2 id [[thread_position_in_grid]]) {
  float4 sum = 0;
  for (int step = -blur.radius; step <= blur.radius; ++step) {
    int x = int(id.x) + step, near = clamp(x, 0, int(sourceTexture.get_width()) - 1);
    if (blur.clamps || near == x) sum += weights[step + blur.radius] * sourceTexture.read(uint2(near, id.y));
  }
  rows[id.y * blur.width + id.x] = sum;
}

kernel void MPSImageGaussianBlur_columns(texture2d<float, access::write> destinationTexture, const device float4* rows,
                                         const device float* weights, constant Blur& blur,
                                         uint2 id [[thread_position_in_grid]]) {
  float4 sum = 0;
  for (int step = -blur.radius; step <= blur.radius; ++step) {
    int y = int(id.y) + step, near = clamp(y, 0, blur.height - 1);
    if (blur.clamps || near == y) sum += weights[step + blur.radius] * rows[near * blur.width + id.x];
  }
  destinationTexture.write(sum, id);
}
