// Everything that the standard library asks of an engine. All else is plain MSL on top of this.
//
// Beside these, the library may use `double` arithmetic, and the clang builtins that become the
// LLVM intrinsics fabs, copysign, sqrt, fma, floor, ceil, trunc, rint, roundeven, minnum, maxnum,
// ctlz, cttz, ctpop, bitreverse, bswap, fshl, fshr, abs, [su]min, [su]max, [su]add.sat, [su]sub.sat.
// Conversions from float to integer saturate and give 0 for NaN, shift counts wrap, and
// integer division never traps. The library's floating-point operators are never fused or regrouped,
// and a subnormal float counts as zero.
//
// `op`, `width`, `flags`, `scope`, `permute`, `element`, `kind`, `axis`, `space` and `rule` must be constants once everything is inlined.

enum __assay_op {
  __assay_add, __assay_mul, __assay_smin, __assay_smax, __assay_umin, __assay_umax, __assay_and,
  __assay_or, __assay_xor, __assay_fadd, __assay_fmul, __assay_fmin, __assay_fmax,
  __assay_load, __assay_store, __assay_exchange,  // atomics only
  __assay_sadd, __assay_smul,                     // across lanes only; these may not overflow
};

// Which feature of a GPU a ballot or a shuffle stands for. It does not change the result.
enum __assay_permute { __assay_quad_permute, __assay_simd_permute, __assay_shift_and_fill };

enum __assay_feature { __assay_texture_atomics, __assay_cube_atomics, __assay_border_colors, __assay_tensors };

// What a kernel does with cooperative tensors.
enum __assay_slot_use { __assay_by_number, __assay_asks_index, __assay_empty_input, __assay_loads, __assay_stores };

// What a texture's pixel format may not allow.
enum __assay_texture_use { __assay_atomic_use, __assay_filtered_use };

// What a fence does. One that is part of an atomic orders only by way of that atomic.
enum { __assay_acquires = 1, __assay_releases = 2, __assay_of_atomic = 4 };

// The flag of the barrier that a tensor operation may hold. It orders nothing, and every thread must come to it.
enum { __assay_operation_barrier = 1 << 8 };

// The engine's `Rule` says what each means, and what its operands are.
enum __assay_rule {
  __assay_first_stride, __assay_partial_block, __assay_packed_start, __assay_packed_stride, __assay_bound_rank,
  __assay_bound_type, __assay_tensor_index, __assay_static_extent, __assay_slice_origin, __assay_distant_slice,
  __assay_slot, __assay_unmapped_iterator, __assay_incompatible_input, __assay_depths, __assay_two_columns,
  __assay_partial_simdgroup, __assay_scope_size, __assay_address_space, __assay_assertion,
};

enum __assay_array_kind { __assay_array, __assay_vector, __assay_matrix };

#define __ASSAY_PURE __attribute__((const, nothrow))
#define __ASSAY_EFFECT __attribute__((convergent, nothrow))
extern "C" {
__ASSAY_PURE unsigned __assay_lane();  // thread_index_in_simdgroup
__ASSAY_PURE unsigned __assay_simdgroup();  // simdgroup_index_in_threadgroup
__ASSAY_PURE unsigned __assay_threadgroup_size(unsigned axis);  // threads_per_threadgroup

// Values cross lanes as 32 bits; the `f` operations read them as a float.
// Bit i is set if lane i is active and passed true.
__ASSAY_EFFECT unsigned __assay_ballot(bool, __assay_permute permute);
// The value in lane `lane % 32`, or 0 if that lane is inactive. Fastest when `lane` is the same in
// all lanes, or is computed from __assay_lane() and constants alone.
__ASSAY_EFFECT unsigned __assay_shuffle(unsigned bits, unsigned lane, __assay_permute permute);
// Gives `bits` back, and says that the user asked for them from lane `id` of a group of `width`.
__ASSAY_PURE unsigned __assay_lane_id(unsigned bits, unsigned id, unsigned width);
// Says that what follows needs all 32 lanes.
__ASSAY_EFFECT void __assay_all_lanes();
// Over the active lanes of each run of `width` (4 or 32) lanes.
__ASSAY_EFFECT unsigned __assay_reduce(__assay_op op, unsigned bits, unsigned width);
__ASSAY_EFFECT unsigned __assay_prefix_exclusive(__assay_op op, unsigned bits, unsigned width);
__ASSAY_EFFECT unsigned __assay_prefix_inclusive(__assay_op op, unsigned bits, unsigned width);
// This lane's `element` (0 or 1) of A * B + C for 8x8 matrices. Lane l holds row
// (l / 4 & 4) + (l / 2 & 3), columns (l / 4 & 2) * 2 + (l & 1) * 2 and the one after it.
__ASSAY_EFFECT float __assay_matrix_multiply(float a0, float a1, float b0, float b1, float c, unsigned element);

// `flags` is a mem_flags value, `scope` a thread_scope.
__ASSAY_EFFECT void __assay_threadgroup_barrier(unsigned flags);
__ASSAY_EFFECT void __assay_simdgroup_barrier(unsigned flags);
__ASSAY_EFFECT void __assay_fence(unsigned flags, unsigned scope, unsigned kind);
// Lets the thread read what it has written to the texture with these texels.
__ASSAY_EFFECT void __assay_texture_fence(const void *texels);

// Says that the kernel needs a feature, if `is_needed` is true once everything is inlined.
__ASSAY_EFFECT void __assay_needs(__assay_feature feature, bool is_needed);
// Only tells that the kernel does this somewhere.
__ASSAY_EFFECT void __assay_uses_slots(__assay_slot_use use);
// Reports the use if `is_invalid`. `format` is the number that the host gave the texture's pixel format.
__ASSAY_EFFECT void __assay_invalid_texture(__assay_texture_use use, bool is_invalid, unsigned format);
// Reports that the rule is broken, if it is.
__ASSAY_EFFECT void __assay_violation(__assay_rule rule, bool is_broken, long a = 0, long b = 0, long c = 0);

// These return the value from before. Subtraction is the addition of a negated operand.
__ASSAY_EFFECT unsigned char __assay_atomic8(__assay_op op, const volatile void *object, unsigned char operand);
__ASSAY_EFFECT unsigned __assay_atomic32(__assay_op op, const volatile void *object, unsigned operand);
__ASSAY_EFFECT unsigned long __assay_atomic64(__assay_op op, const volatile void *object, unsigned long operand);
__ASSAY_EFFECT unsigned char __assay_compare_exchange8(volatile void *object, unsigned char expected, unsigned char desired);
__ASSAY_EFFECT unsigned __assay_compare_exchange32(volatile void *object, unsigned expected, unsigned desired);

// One os_log message: a call per argument, in order, then the texts, which must be literals.
// `level` is an MTLLogLevel.
// Integers are extended to 64 bits, floats are the bits of a double, vectors go by component.
__ASSAY_EFFECT void __assay_log_argument(unsigned long bits);
__ASSAY_EFFECT void __assay_log(const char *format, const char *subsystem, const char *category, unsigned level);

// Gives `pointer` back, and says for a report where it was read: the table's allocation times 2^32,
// plus the index. Past the end of a table, `pointer` is __assay_past_table plus the table's length.
__ASSAY_PURE unsigned long __assay_table_entry(unsigned long pointer, unsigned long entry);
enum : unsigned long { __assay_past_table = 1ul << 33 };

// These give `result` back, and say that a fast function has made it from the other two.
__ASSAY_PURE float __assay_fast_atan2(float result, float y, float x);
__ASSAY_PURE float __assay_fast_pow(float result, float base, float exponent);

// What the target of an asynchronous copy holds until the wait. It is reported where it is used.
__ASSAY_EFFECT unsigned __assay_pending_copy(int is_to_device);

// Gives `pointer` back, and says that the accesses through it are `coherent(device)`.
__ASSAY_PURE void *__assay_coherent(const volatile void *pointer);

// Whether a generic pointer leads into the address space with this number. A null one leads into none.
__ASSAY_PURE bool __assay_is_in_space(const volatile void *pointer, unsigned space);
// Reports a pointer that is not null, and leads into another.
__ASSAY_EFFECT void __assay_expect_space(const volatile void *pointer, unsigned space);

// Says that the calling function is an `operator[]` into `length` elements of `size` bytes. All are literals.
__ASSAY_EFFECT void __assay_subscript(__assay_array_kind kind, unsigned long length, unsigned long size);

__ASSAY_PURE bool __assay_function_constant_defined(const void *function_constant);
}
#undef __ASSAY_PURE
#undef __ASSAY_EFFECT
