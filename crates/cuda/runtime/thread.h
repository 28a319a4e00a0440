// Where a thread is, and what it keeps for the checks. All of that ends up in registers.
#pragma once
#include "gpu.h"

// LEVEL is the code generator's `Level`. Whether the kernel detects races, tainted values and divergent barriers, whether
// it has cells for that and not just footprints, and whether it tracks taints.
constexpr bool DETECTS = LEVEL >= 2, HAS_CELLS = LEVEL >= 4, TRACKS_TAINTS = LEVEL == 6;
// Whether its accesses and barriers are known to be those of a clean dispatch, so that only its values can be at fault.
constexpr bool IS_REPEAT = LEVEL == 2;
// Whether it leaves the races in threadgroup memory to the representatives.
constexpr bool HAS_DIGESTS = LEVEL == 3;
// Whether it runs just some threadgroups again, to check their own memory. It then writes no buffer, and records no fault.
constexpr bool IS_REPRESENTATIVE = LEVEL == 4;

// A kernel's one parameter. It ends after the arguments that the kernel has.
struct Parameters {
  Frame frame;
  Region arguments[DIRECT_ARGUMENTS];
};

struct Position {
  u32 threadgroup[3], inside[3], size[3], index;
  bool exists;
};

struct Thread {
  const Parameters *parameters;
  Position position;
  u32 fuel, stalls;
  // When it first looked at the clock, or 0.
  u64 started;
  // Whether a tainted value may have arisen, and whether something is wrong that only the CPU can explain.
  bool may_be_tainted, has_trouble;
  // For each space, who the thread is and its time, as shadow.h lays that out.
  u64 stamps[3];
  // Of its accesses to threadgroup memory and its barriers.
  u64 digest;
  // Whether its threadgroup has shared memory.
  bool has_control;
  // The threadgroup barriers that its SIMD-group has passed.
  u32 barriers;
  // The pass of its loops in which it comes to the next, or 0.
  u32 pass;
  // The bits of the barriers that it has passed, and of the first of each kind that it was absent from.
  u32 passed, missed_threadgroup, missed_simdgroup;

  const Frame &frame() const { return parameters->frame; }
};
static_assert(sizeof(Thread) <= 512);

// On a direct grid CUDA's own registers say it all. Otherwise a block is a row of whole warps, the last lanes of which
// may not exist, and a grid that is too high or too deep for CUDA is folded into one row of blocks.
INLINE Position position_in(const Frame &frame, bool is_direct) {
  Position at = {
      {__nvvm_read_ptx_sreg_ctaid_x(), __nvvm_read_ptx_sreg_ctaid_y(), __nvvm_read_ptx_sreg_ctaid_z()},
      {__nvvm_read_ptx_sreg_tid_x(), __nvvm_read_ptx_sreg_tid_y(), __nvvm_read_ptx_sreg_tid_z()},
      {__nvvm_read_ptx_sreg_ntid_x(), __nvvm_read_ptx_sreg_ntid_y(), __nvvm_read_ptx_sreg_ntid_z()},
  };
  at.index = (at.inside[2] * at.size[1] + at.inside[1]) * at.size[0] + at.inside[0];
  at.exists = true;
  for (int axis = 0; axis < 3 && IS_REPRESENTATIVE; axis++)
    at.threadgroup[axis] = global(frame.representatives)[__nvvm_read_ptx_sreg_ctaid_x()].position[axis];
  if (is_direct && !USES_TENSOR_CORES) return at;
  if (USES_TENSOR_CORES) at.index = (at.index & ~31u) | lane();
  if (!is_direct && !IS_REPRESENTATIVE && frame.options & IsFolded) {
    u32 row = at.threadgroup[0] / frame.threadgroups[0];
    at.threadgroup[0] %= frame.threadgroups[0];
    at.threadgroup[1] = row % frame.threadgroups[1];
    at.threadgroup[2] = row / frame.threadgroups[1];
  }
  for (int axis = 0; axis < 3 && !is_direct; axis++) {
    u32 left = frame.threads[axis] - at.threadgroup[axis] * frame.full_size[axis];
    at.size[axis] = left < frame.full_size[axis] ? left : frame.full_size[axis];
  }
  at.exists = is_direct || at.index < at.size[0] * at.size[1] * at.size[2];
  at.inside[0] = at.index;
  if (frame.full_size[1] * frame.full_size[2] > 1) {
    u32 row = at.index / at.size[0];
    at.inside[0] = at.index % at.size[0];
    at.inside[1] = row % at.size[1];
    at.inside[2] = row / at.size[1];
  }
  return at;
}

INLINE u32 volume(const u32 *size) { return size[0] * size[1] * size[2]; }
INLINE u32 covering(u32 threads, u32 width) { return (threads + width - 1) / width; }

#define ATTRIBUTE(name, value) \
  EXPORT u32 name(const Thread &thread, u32 axis) { \
    const Position &at = thread.position; \
    const Frame &frame = thread.frame(); \
    return value; \
  }
ATTRIBUTE(DispatchQuadgroupsPerThreadgroup, covering(volume(frame.full_size), 4))
ATTRIBUTE(DispatchSimdgroupsPerThreadgroup, covering(volume(frame.full_size), 32))
ATTRIBUTE(DispatchThreadsPerThreadgroup, frame.full_size[axis])
ATTRIBUTE(GridOrigin, 0)
ATTRIBUTE(GridSize, frame.threads[axis])
ATTRIBUTE(QuadgroupIndexInThreadgroup, at.index / 4)
ATTRIBUTE(QuadgroupsPerThreadgroup, covering(volume(at.size), 4))
ATTRIBUTE(SimdgroupIndexInThreadgroup, at.index / 32)
ATTRIBUTE(SimdgroupsPerThreadgroup, covering(volume(at.size), 32))
ATTRIBUTE(ThreadIndexInQuadgroup, lane() % 4)
ATTRIBUTE(ThreadIndexInSimdgroup, lane())
ATTRIBUTE(ThreadIndexInThreadgroup, at.index)
ATTRIBUTE(ThreadPositionInGrid, at.threadgroup[axis] * frame.full_size[axis] + at.inside[axis])
ATTRIBUTE(ThreadPositionInThreadgroup, at.inside[axis])
ATTRIBUTE(ThreadgroupPositionInGrid, at.threadgroup[axis])
ATTRIBUTE(ThreadgroupsPerGrid, frame.threadgroups[axis])
ATTRIBUTE(ThreadsPerGrid, frame.threads[axis])
ATTRIBUTE(ThreadsPerSimdgroup, 32)
ATTRIBUTE(ThreadsPerThreadgroup, at.size[axis])
