// What graphics functions use. Those are skipped, but the helpers and types beside them are not.
// Nothing is defined, so a kernel that reaches one of these functions is an error.

namespace metal {
template <class T> T dfdx(T);
template <class T> T dfdy(T);
template <class T> T fwidth(T);
void discard_fragment();
uint get_num_samples();
float2 get_sample_position(uint);

namespace interpolation {
struct perspective;
struct no_perspective;
}
template <class T, class Perspective> struct interpolant {
  T interpolate_at_center() const;
  T interpolate_at_centroid() const;
  T interpolate_at_offset(float2) const;
  T interpolate_at_sample(uint) const;
};

template <class T> struct patch_control_point {
  size_t size() const;
  const T &operator[](size_t) const;
};

enum class topology { point, line, triangle };
template <class Vertex, class Primitive, uint Vertices, uint Primitives, topology> struct mesh {
  void set_vertex(uint, Vertex);
  template <class P> void set_primitive(uint, P);
  void set_index(uint, uchar);
  void set_primitive_count(uint);
};
struct mesh_grid_properties {
  void set_threadgroups_per_grid(uint3);
};
}
