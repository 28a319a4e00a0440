// The runtime that each kernel is linked with.
#include "digests.h"
#include "lanes.h"
#include "loops.h"
#include "matrices.h"

// Shared memory holds the data, then as many bytes of taints, then the cells.
INLINE void clear_shared_shadow(const Thread &thread, bool starts_unwritten) {
  u32 bytes = HAS_CELLS ? thread.frame().shared_bytes : 0, words = bytes / 8, cells = bytes >> thread.frame().shared_shift;
  u32 threads = __nvvm_read_ptx_sreg_ntid_x() * __nvvm_read_ptx_sreg_ntid_y() * __nvvm_read_ptx_sreg_ntid_z();
  if (thread.position.index == 0) control() = {};
#pragma nounroll
  for (u32 word = thread.position.index; word < words + cells; word += threads)
    *(u64 *)shared(8 * (words + word)) = starts_unwritten && word < words ? ~0ul : 0;
  __syncthreads();
}

// Returns whether the thread exists.
EXPORT bool begin(Thread &thread, const Parameters *parameters, bool is_direct, bool is_timed, bool shares,
                  bool starts_unwritten) {
  const Frame &frame = parameters->frame;
  if (IS_REPRESENTATIVE && global(frame.representatives)[__nvvm_read_ptx_sreg_ctaid_x()].digest == 0) end_thread();
  thread = {.parameters = parameters, .position = position_in(frame, is_direct), .fuel = FUEL, .has_control = shares};
  const Position &at = thread.position;
  if (!IS_REPRESENTATIVE && UNLIKELY((at.threadgroup[0] | at.threadgroup[1] | at.threadgroup[2]) == 0) && at.index == 0)
    *(volatile u64 *)global(frame.started) = nanoseconds();
  if (HAS_CELLS) start_stamps(thread);
  if (DETECTS && !IS_REPEAT && shares) clear_shared_shadow(thread, starts_unwritten);
  // The host must see to an earlier dispatch first, or this kernel has timed out.
  const Queue &queue = *global(frame.queue);
  if ((DETECTS && (queue.suspect | queue.congested)) || (is_timed && *global(frame.is_stopped))) end_thread();
  return thread.position.exists;
}

EXPORT void finish(const Thread &thread) { raise_suspicions(thread); }
