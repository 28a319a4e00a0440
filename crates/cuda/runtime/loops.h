// Ends a kernel that takes too long, or that waits for something that may never come.
#pragma once
#include "faults.h"

// Passes of loops between looks at the clock.
constexpr u32 FUEL = 1 << 10;
// About ten milliseconds of polling.
constexpr u32 MAX_STALLS = 1 << 14;

// In nanoseconds: the longest dispatch, and the time after which its rate is taken to hold for the grid.
constexpr u64 DAY = 86'400'000'000'000, SAMPLE = 2'000'000'000;
// A representative may read what its dispatch has written since, and then not end. Cells take over after this long.
constexpr u64 PATIENCE = 200'000'000;
// No GPU runs more threadgroups than this at once.
constexpr u32 MAX_RESIDENT = 1 << 13;

// `reason` is one more than the days that the grid would take, or 1 for a hang.
[[noreturn]] OUTLINED void time_out(const Frame *some_frame, bool is_active, u32 site, u32 reason) {
  if (is_active) record(some_frame, site, Other, 0, false, reason - 1, 0);
  *(volatile u32 *)global(global(some_frame)->is_stopped) = reason;
  end_thread();
}

// The days that the grid would take, if that is more than one, by how far it has come in this time.
INLINE u32 days_past_limit(const Frame &frame, u64 spent) {
  const u32 *counts = frame.threadgroups;
  Position at = position_in(frame, false);
  float begun = (at.threadgroup[2] * counts[1] + at.threadgroup[1]) * counts[0] + at.threadgroup[0] + MAX_RESIDENT;
  float days = float(spent) / DAY * volume(counts) / begun;
  return days > 1 ? u32(days) + 1 : 0;
}

// A call that returns would cost the loop around it registers.
EXPORT void burn_fuel(Thread &thread, bool is_active, u32 site) {
  if (!UNLIKELY(--thread.fuel == 0)) return;
  const Frame &frame = thread.frame();
  thread.fuel = FUEL;
  raise_suspicions(thread);
  if (DETECTS && fresh(&global(frame.queue)->suspect) != 0) end_thread();
  u64 started = fresh(global(frame.started)), now = nanoseconds();
  // CUDA does not promise that the first thread has run.
  if (started == 0) exchange_if(global(frame.started), 0ul, now);
  if (thread.started == 0) thread.started = now;
  u32 reason = fresh(global(frame.is_stopped));
  if (reason == 0 && now - thread.started >= (IS_REPRESENTATIVE ? PATIENCE : frame.timeout)) reason = 1;
  if (reason == 0 && !IS_REPRESENTATIVE && frame.timeout != ~0ul && started != 0 && now > started + SAMPLE) {
    if (u32 days = days_past_limit(frame, now - started)) reason = 1 + days;
  }
  // A threadgroup that never ends has no digest, so only cells can tell whether a race is the cause.
  if (reason != 0 && (IS_REPRESENTATIVE || (HAS_DIGESTS && thread.has_control))) suspect(frame.in_memory, Trouble);
  if (reason != 0) time_out(frame.in_memory, is_active, site, reason);
}

EXPORT void stall(Thread &thread, bool holds) {
  thread.stalls += holds;
  thread.has_trouble |= thread.stalls > MAX_STALLS;
}
