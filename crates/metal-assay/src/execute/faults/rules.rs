//! Broken rules of the standard library: those of tensors and their operations, and of generic pointers.

use assay_engine::{Divergence, Fault, Rule, SIMD_WIDTH};
use assay_module::address_space;
use assay_report::{Finding, Kind, Severity, counted};

use super::{Site, located};
use crate::TensorDataType;
use crate::execute::Run;

const UNDEFINED: &str = "on a real GPU the values are undefined";
const ALL_THREADS: &str = "every thread of the scope has a part of the tile: move the call out of the branch, and let \
    no thread return before it; the extents mask the edges by themselves";

/// What one step along a dimension is called.
fn unit(dimension: i64) -> String {
    match (dimension & 0xff, dimension >> 8) {
        (0, 2) => "column".into(),
        (1, 2) => "row".into(),
        (_, 1) => "element".into(),
        (number, _) => format!("dimension-{number} element"),
    }
}

/// What the kernel does, and the cure.
fn words(rule: Rule, [a, b, c]: [i64; 3]) -> (String, &'static str) {
    let there = || counted(c.max(0) as u64, &unit(a));
    match rule {
        Rule::FirstStride => (
            format!("makes a tensor whose first stride is {a}, and not 1"),
            "dimension 0 is the contiguous one: a row-major M x K matrix has the extents (K, M) and the strides (1, K)",
        ),
        Rule::PartialBlock if b == 0 => (
            format!("makes a packed tensor whose rows have {a} elements, which is no multiple of 32"),
            "pad the rows to whole blocks of 32 elements",
        ),
        Rule::PartialBlock => (
            format!("slices a packed tensor at column {a}, which is no multiple of 32"),
            "start the slice at a block of 32 elements",
        ),
        Rule::PackedStart => (
            format!("makes a packed tensor that starts {a} bytes past a multiple of 128"),
            "align its start to 128 bytes",
        ),
        Rule::PackedStride => (
            format!("makes a packed tensor whose rows are {a} bytes apart, which is no multiple of 128"),
            "pad each row to a multiple of 128 bytes",
        ),
        Rule::BoundRank => {
            (format!("declares a tensor of {b} dimensions, and is given one of {a}"), "give both sides the same rank")
        }
        Rule::BoundType => {
            let name = |raw| TensorDataType::NAMES.iter().find(|(_, it)| *it as i64 == raw).map(|(name, _)| *name);
            let [given, declared] = [a, b].map(|raw| name(raw).map_or("another type".into(), |it| format!("`{it}`")));
            (format!("declares a tensor of {declared}, and is given one of {given}"), "give both sides the same type")
        }
        Rule::Index => (
            format!("indexes {} {b} of a tensor that has {}", unit(a), there()),
            "the column comes first, as in `t[x, y]`; `get` and `set` pass over what lies outside",
        ),
        Rule::StaticExtent => (
            format!(
                "takes a tile of {} from a static extent, where the tensor has {}",
                counted(b as u64, &unit(a)),
                there()
            ),
            "only a dynamic extent is masked: at the edges, take `slice(x, y)` without sizes; extents are (columns, rows)",
        ),
        Rule::SliceOrigin => (
            format!("starts a slice at {} {b} of a tensor that has {}", unit(a), there()),
            "the column comes first, as in `slice(x, y)`; skip the tiles that lie wholly outside",
        ),
        Rule::DistantSlice => (
            format!("starts a slice {a} bytes from its tensor, which indices of 32 bits do not reach"),
            "add the offset to the pointer in 64 bits, and make a new tensor from that: the slice would land 4 GiB too low",
        ),
        Rule::Slot => (
            format!("uses slot {a} of a cooperative tensor that has {b} in each thread"),
            "loop up to `get_capacity()`, which depends on the tile, the scope and the chip",
        ),
        Rule::UnmappedIterator => (
            "maps an iterator between cooperative tensors whose layouts do not match".into(),
            "ask `is_iterator_compatible`, and otherwise go through threadgroup memory",
        ),
        Rule::IncompatibleInput => (
            "makes an input of a cooperative tensor that has another shape or scope".into(),
            "ask `is_compatible_as_left_input` or its twin for the right, and otherwise go through threadgroup memory",
        ),
        Rule::Depths if c > 0 => (
            format!("multiplies tiles with a K of {c}, but the left operand has {a} along K and the right has {b}"),
            "a tail is only masked where both operands end together: give both the real K, and make the descriptor's \
             K `dynamic_extent`",
        ),
        Rule::Depths => (
            format!("multiplies a left operand that has {a} along K by a right one that has {b}"),
            "without transposes the extents are (K, M) on the left and (N, K) on the right",
        ),
        Rule::TwoColumns => (
            "multiplies into a tile of 2 columns, which has been reported to give zeros".into(),
            "use a tile of 4 or 8 columns, and let the result's extents mask it",
        ),
        Rule::PartialSimdgroup => (
            format!("runs a tensor operation in {} of a SIMD-group's {SIMD_WIDTH} lanes", (a as u32).count_ones()),
            ALL_THREADS,
        ),
        Rule::ScopeSize => (
            format!("runs a tensor operation for {a} SIMD-groups in a threadgroup of {b} threads"),
            "`execution_simdgroups<N>` needs threadgroups of exactly 32 N threads",
        ),
        Rule::AddressSpace => (
            format!("casts a generic pointer to `{}`, but it leads into other memory", address_space::name(a as u32)),
            "use `addrspace_cast`, which gives null for another address space, or keep the pointer generic",
        ),
        Rule::Assertion => ("fails an assertion".into(), "`--trace-thread` shows the values that led there"),
        Rule::Trap => ("comes to a trap".into(), "`--trace-thread` shows the values that led there"),
    }
}

pub(super) fn describe(run: &Run<'_>, fault: &Fault, rule: Rule, operands: [i64; 3]) -> Finding {
    let (action, cure) = words(rule, operands);
    let finding = run.launch.finding(rule.kind(), format!("`{}` {action}", run.launch.kernel().name));
    // An empty slice is never read, and the report of two columns is a single one.
    let is_doubtful = matches!(rule, Rule::SliceOrigin | Rule::TwoColumns);
    let finding = if is_doubtful { finding.severity(Severity::Warning) } else { finding };
    let site = Site::new(&fault.stack, format!("by {}", run.shape.describe(&fault.thread)));
    let on_a_gpu = match rule {
        Rule::Assertion => "a real GPU does not test it, and goes on",
        Rule::Trap => "a real GPU ends the command buffer with an error",
        _ => UNDEFINED,
    };
    located(run, finding, [site]).help(cure).help(on_a_gpu)
}

/// Some threads of a threadgroup stay away from an operation whose scope is all of them.
pub(super) fn partial_scope(run: &Run<'_>, fault: &Fault, divergence: &Divergence) -> Finding {
    let (present, absent) = (run.shape.describe(&fault.thread), run.shape.describe(&divergence.absent));
    let message =
        format!("only some threads of a threadgroup of `{}` run this tensor operation", run.launch.kernel().name);
    let own = Site::new(&fault.stack, format!("{present} runs it, but {absent} does not"));
    let other = divergence.other_barrier.as_ref().map(|other| Site::new(other, format!("{absent} is here instead")));
    located(run, run.launch.finding(Kind::BarrierDivergence, message), [own].into_iter().chain(other))
        .help(ALL_THREADS)
        .help("a real GPU may hang, or leave a part of the result unwritten")
}
