//! The pages of `assay explain`.

use crate::Kind;

impl Kind {
    /// What it means, what a real GPU does then, and the usual fixes. It ends in a newline.
    pub fn explanation(self) -> String {
        let status =
            if self.is_opt_in() { "\nIt is looked for only with --checks all, or when it is named.\n" } else { "" };
        let (on_a_gpu, fixes) = self.page();
        let fixes: String = fixes.iter().map(|fix| format!("  - {fix}\n")).collect();
        format!("{self}: {}\n{status}\nOn a real GPU\n  {on_a_gpu}\n\nUsual fixes\n{fixes}", self.summary())
    }

    /// What a real GPU does, in one line.
    pub(crate) fn on_a_gpu(self) -> String {
        self.page().0.replace("\n  ", " ")
    }

    fn page(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::CompileError => (
                "Making the library or the pipeline fails. For an unknown name, makeFunction returns nil.",
                &[
                    "Fix the first error first: later ones often follow from it.",
                    "Pass the include directories and macros that your Xcode build passes.",
                    "Ask for an instance of a template by its [[host_name]].",
                    "Give a value to every function constant that the kernel reads.",
                ],
            ),
            Self::Assertion => (
                "An assert does nothing, so the kernel goes on with whatever it was to rule out. A trap ends the\n  \
                 command buffer with an error.",
                &[
                    "See the values that led there with --trace-thread, for the thread that the finding names.",
                    "If the condition is about the host's sizes, test it in the host too.",
                    "Define NDEBUG to leave every assert out.",
                ],
            ),
            Self::OutOfBounds => (
                "The access touches whatever lies there. It may land in padding and go unnoticed, corrupt another\n  \
                 buffer, or fault, and then the rest of the command buffer may be dropped. What lies there differs\n  \
                 between devices, so the same code can pass on a Mac and fail on an iPad. In assay the read gives 0\n  \
                 and the write is dropped.",
                &[
                    "Give lengths in bytes: the element count times the stride, never sizeof a pointer.",
                    "dispatchThreadgroups counts threadgroups: pass (count + size - 1) / size, or use dispatchThreads.",
                    "If the grid is rounded up, begin the kernel with `if (index >= count) return;`.",
                    "float3 takes 16 bytes. For 12-byte elements, declare packed_float3.",
                    "Size a threadgroup array for the largest threadgroup that is dispatched.",
                ],
            ),
            Self::Misaligned => (
                "Nothing faults. The address may be rounded down, so that other bytes are read or written.\n  \
                 Apple's API validation stops at a misaligned binding offset, but does not see casts in kernels.\n  \
                 A vector that is aligned to its components of 16 bits or more is a warning, and assay carries it\n  \
                 out, since published programs rely on that.",
                &[
                    "Round the offset of setBuffer up to the alignment of the argument's type.",
                    "Cast to a packed type, such as packed_float4, which needs only the alignment of its scalar.",
                    "Handle the unaligned start of a range one scalar at a time.",
                ],
            ),
            Self::DataRace => (
                "The result depends on timing, so it changes with the chip, the load and the threadgroup size. A\n  \
                 threadgroup of 32 threads or fewer often hides the fault. assay gives a warning, not an error,\n  \
                 where both sides write the same value, where the value that is read is discarded, where only a\n  \
                 barrier's flags are wrong, and where the lockstep of one SIMD-group orders the two.",
                &[
                    "Within a threadgroup, put threadgroup_barrier, with the flag of that memory, between the two.",
                    "Memory that is used again, as in a loop, needs a second barrier, after the reads.",
                    "Within a SIMD-group, use simdgroup_barrier, or pass the value with simd_shuffle.",
                    "Use atomics for what several threads update.",
                    "No barrier spans threadgroups: split the work into two dispatches, and do not update in place.",
                    "To publish data behind an atomic flag, fence before setting the flag and after reading it.",
                    "Declare a buffer through which threadgroups pass data coherent(device).",
                    "Put a barrier between clearing an atomic sum or maximum, adding to it, and reading it.",
                    "Call fence() on a texture before a thread reads a pixel that it has written.",
                ],
            ),
            Self::Uninitialized => (
                "The value is whatever earlier work left there. That is often 0 in a small test, and something else\n  \
                 in the app. Threadgroup memory and variables are not cleared. Loading such a value and discarding\n  \
                 it is not reported, and neither is copying the padding of a structure.",
                &[
                    "Give a variable a value on every path: `float sum = 0;`.",
                    "Let threads past the end of the data write the identity, such as 0, and not return early.",
                    "Read only as many elements as were written: a last threadgroup may be smaller.",
                    "Fill a buffer, with a blit or a kernel, before accumulating into it.",
                ],
            ),
            Self::InactiveLane => (
                "The value is undefined. Some chips give 0, which hides the fault in a sum but not in a minimum.\n  \
                 A lane is inactive if it has returned, took another branch, or lies past the end of the threadgroup.",
                &[
                    "Keep every lane active, and give spare lanes the identity of the operation.",
                    "Call the shuffle before the branch, and use its result inside.",
                    "Use simd_sum, simd_min or simd_max, which leave inactive lanes out.",
                ],
            ),
            Self::BarrierDivergence => (
                "Some GPUs hang, and others pair the wrong barriers and carry on with stale data. On Apple GPUs,\n  \
                 threads that have returned do not count. A divergent simdgroup_barrier is a warning.",
                &[
                    "Move the barrier out of the branch, or make the condition the same for the whole threadgroup.",
                    "Give a loop with a barrier the same number of turns in every thread, and guard only the work.",
                ],
            ),
            Self::Hang => (
                "A watchdog may end the command buffer with an error, after no fixed time. Waiting returns as usual,\n  \
                 so a host that does not read the status sees unfinished results. The compiler may also delete a\n  \
                 loop that never ends.",
                &[
                    "Check the loop's exit: a step of 0, an unsigned counter tested with >= 0, a NaN.",
                    "Do not wait for another threadgroup: it may not start until this one ends.",
                    "Do not spin on a lock: its holder may be a lane of the same SIMD-group, which cannot go on.",
                    "Compare and exchange the bits of a float, as a uint: NaN never equals itself.",
                    "If a single threadgroup is that slow on a CPU, raise --timeout, or turn it off with --timeout 0.",
                ],
            ),
            Self::IntegerOverflow => (
                "The result is undefined. It usually wraps, so an index lands gigabytes away, and only once a tensor\n  \
                 has more than 2^31 elements. Unsigned arithmetic wraps by definition, and is not reported.",
                &[
                    "Widen an operand before multiplying: `long(row) * stride`. Widening the product is too late.",
                    "Where wrapping is meant, as in a hash, compute in uint.",
                    "Bound a count before it becomes a short: `short(min(int(TILE), rows - first))`.",
                ],
            ),
            Self::FastMath => (
                "Fast math is Metal's default. Its compiler then regroups sums as algebra allows, and assumes that no\n  \
                 value is NaN or infinite. So a compensated sum loses its correction, and `x != x` is false. The fast\n  \
                 atan2 and pow follow short formulas with no special cases. assay gives the values of safe math.",
                &[
                    "Put `#pragma METAL fp math_mode(safe)` at the top of the function, or compile in safe mode.",
                    "Test with isnan or isinf, which look at the bits.",
                    "Call precise::atan2 or precise::pow. The math mode does not choose the functions.",
                    "Round with rint, not by adding and subtracting a large constant.",
                ],
            ),
            Self::NotResident => (
                "Reads may give 0 and writes may be lost, while the command buffer reports success. A small buffer\n  \
                 can work by luck, probably because it shares a page with a resident one, so the fault tends to\n  \
                 appear as the data grows. assay reports it at every size.",
                &[
                    "Call useResource, before the dispatch, for each buffer that an indirect command binds.",
                    "Do the same for what the kernel reaches through an argument buffer or a gpuAddress.",
                    "Repeat those calls in every encoder: they last until endEncoding.",
                    "In a job file, add a step `use = [\"name\"]`.",
                ],
            ),
            Self::Hazard => (
                "The two pieces of work may overlap, so one sees old or half-written data. Small dispatches often\n  \
                 finish in order by luck. assay compares the bytes that were really touched, so work on separate\n  \
                 parts of one buffer is not reported.",
                &[
                    "In a concurrent encoder, call memoryBarrier between dispatches that depend on each other.",
                    "In an indirect command buffer, call setBarrier on a command that needs those before it.",
                    "Order encoders that share an untracked resource, such as one from a heap, with a fence.",
                    "Order work on different queues with an event.",
                    "Call waitUntilCompleted before the CPU reads a result or writes the next input.",
                    "With managed storage, call didModifyRange after the CPU writes, and synchronize before it reads.",
                ],
            ),
            Self::UseAfterFree => (
                "The command buffer may fail with an invalid resource, or use memory that now holds something else.\n  \
                 A command buffer keeps what is bound to it alive, unless it was made with unretained references.",
                &[
                    "Keep the resource alive until the command buffer has completed.",
                    "Or make the command buffer with retained references, which is the default.",
                    "Hold what a gpuAddress or an indirect command refers to: neither keeps it alive.",
                ],
            ),
            Self::InvalidBinding => (
                "Apple's API validation stops the program. Without it, a missing or short buffer reads other memory,\n  \
                 and threadgroup memory without a length reads 0 and loses its writes.",
                &[
                    "Bind every argument that the kernel uses, at the index that it declares.",
                    "Match the kernel's layout: uint3 and float3 take 16 bytes, and structures are padded.",
                    "Call setThreadgroupMemoryLength with a number of bytes that is a multiple of 16.",
                    "Put data that the kernel writes, or that is over 4096 bytes, in a buffer, not in setBytes.",
                ],
            ),
            Self::InvalidDispatch => (
                "Apple's API validation stops the program. Without it, the dispatch may not run, no error is raised,\n  \
                 and the outputs keep their old contents.",
                &[
                    "Keep width * height * depth of a threadgroup within maxTotalThreadsPerThreadgroup.",
                    "Keep declared and host-sized threadgroup memory within 32768 bytes together.",
                    "Skip the dispatch when there is no data.",
                ],
            ),
            Self::RegisterPressure => (
                "The pipeline's limit falls below 1024 threads, and a larger threadgroup silently does not run.",
                &[
                    "Size threadgroups by the pipeline's maxTotalThreadsPerThreadgroup.",
                    "Declare [[max_total_threads_per_threadgroup(N)]], so that the compiler fits N threads.",
                ],
            ),
            Self::UnsupportedFeature => (
                "Making the pipeline fails on that device, and succeeds on newer ones.",
                &["Ask supportsFamily, and choose a fallback with a function constant."],
            ),
            Self::InvalidCall => (
                "The result is undefined. The command buffer may end with a fault or a stack overflow.",
                &["Fill every entry with a handle from the same pipeline.", "Raise maxCallStackDepth."],
            ),
            Self::InvalidTensor => (
                "The values are undefined, and may differ between chips. Nothing is reported.",
                &[
                    "Put the contiguous dimension first: a row-major M x K matrix has the extents (K, M).",
                    "Add a large offset to the pointer, and make the tensor from that.",
                    "Ask is_compatible_as_left_input or is_iterator_compatible first.",
                ],
            ),
            Self::ApiMisuse => (
                "The program usually stops at an assertion, at least with API validation on.",
                &[
                    "Call endEncoding before making another encoder, and before commit.",
                    "Commit a command buffer once, and before waiting for it.",
                    "Set a pipeline before dispatching.",
                    "Set supportIndirectCommandBuffers on a pipeline that an indirect command uses.",
                    "Keep the ranges of a blit inside their buffers.",
                ],
            ),
            Self::Uncovered => (
                "Nothing fails: the last elements, columns or rows keep their old contents. A buffer may be padded on\n  \
                 purpose, so a short grid is a warning in job files and a note elsewhere. A framework's new output\n  \
                 holds old data from its pool, so there any element that is left out is a warning.",
                &[
                    "Round the threadgroup count up, (count + size - 1) / size, and guard the kernel against the excess.",
                    "Or use dispatchThreads with the element count, which needs no guard.",
                    "Where a thread writes several elements, round the number of threads up too.",
                    "In MLX, give the grid in threads, and an init_value if the kernel writes only a part.",
                ],
            ),
            Self::Layout => (
                "Nothing fails: Metal copies bytes, and the kernel takes padding or a neighbour for a member. Often\n  \
                 the first element is right and the others are not. It is an error where the host's structure is\n  \
                 known and a member of one name, or the stride, differs. What is only likely is a warning.",
                &[
                    "float3, simd_float3 and SIMD3<Float> take 16 bytes. packed_float3 and three floats take 12.",
                    "Declare the structure once, in a header that the host and the kernel both include.",
                    "In NumPy, pass align=True, or give the offsets and the itemsize. It does not align vectors.",
                    "In Swift, use Int32 and Float, not Int and Double, and MemoryLayout's stride, not its size.",
                    "Pass setBytes the type that the kernel declares: 2.0 is a double in C and in Swift.",
                ],
            ),
            Self::Mismatch => (
                "The values may differ in their last bits from assay's, above all with fast math.",
                &[
                    "Fix the other findings first: a bad read gives 0 and a bad write is dropped.",
                    "For floating-point results, set rtol and atol. Both default to 0.",
                ],
            ),
            Self::DivisionByZero => (
                "Nothing traps, and the result is unspecified. The same holds for a remainder.",
                &["Test the divisor, or clamp it to at least 1."],
            ),
            Self::Narrowing => (
                "An integer loses its high bits, and a float too large for half becomes infinity.",
                &[
                    "Use a wider type, or clamp before converting.",
                    "Where the high bits are meant to go, mask them first.",
                ],
            ),
            Self::NonFinite => (
                "The value spreads through later results. Fast math assumes that it never occurs.",
                &[
                    "Accumulate in float: the largest half is 65504.",
                    "Subtract the maximum before exp, and add an epsilon before dividing or taking a logarithm.",
                    "Use precise::tanh, or clamp its argument: the fast one gives NaN for large inputs.",
                ],
            ),
        }
    }
}
