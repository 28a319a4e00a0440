//! What the host and the GPU share. Each address is one on the GPU, and 0 is none.
//!
//! The runtime includes all of this as `abi.h`, which [`header`] writes.

mod declare;

use assay_engine::{ByteSet, FaultSet, PageBits};
use assay_ir::{AccessType, Label, LabelKind, Space};

use self::declare::{enumerations, structures};

/// The arguments whose regions follow the frame in a kernel's parameter, which may have 4 KiB.
pub const DIRECT_ARGUMENTS: usize = 40;
/// Entries in the table of faults.
pub const MAX_FAULTS: usize = 1 << 14;
/// A sweep starts no page's bitmaps beyond this many.
pub const MAX_BITMAPS: usize = 1 << 14;
/// Copies of each site's [`Span`], since all warps would queue for a single one.
pub const SPAN_COPIES: usize = 32;
/// The most ways in which the threadgroups of a dispatch may use their memory, if it is to do without cells.
pub const MAX_REPRESENTATIVES: usize = 16;
/// The plane of the loads whose thread then overwrites their bytes. It follows one for each [`AccessType`].
pub const UPDATED: usize = AccessType::ALL.len();

/// The text of `abi.h`.
pub fn header() -> String {
    let label = |kind| Label::new(kind, 0).0 as usize;
    let constants = [
        ("DIRECT_ARGUMENTS", DIRECT_ARGUMENTS),
        ("MAX_FAULTS", MAX_FAULTS),
        ("MAX_BITMAPS", MAX_BITMAPS),
        ("MAX_TARGETS", FaultSet::MAX_TARGETS),
        ("SPAN_COPIES", SPAN_COPIES),
        ("MAX_REPRESENTATIVES", MAX_REPRESENTATIVES),
        ("UPDATED", UPDATED),
        ("OVERFLOW_LABEL", label(LabelKind::Overflow)),
        ("UNWRITTEN_LABEL", label(LabelKind::Unwritten)),
    ];
    let spaces = Space::ALL.map(|space| (space, space as u32));
    String::from_iter([
        declare::PRELUDE.to_owned(),
        String::from_iter(constants.map(|(name, value)| format!("#define {name} {value}\n"))),
        format!("constexpr u64 PAGE = {};\n", ByteSet::PAGE),
        declare::enumeration("AccessType", AccessType::ALL.map(|kind| (kind, kind as u32))),
        declare::enumeration("Space", spaces),
        enumerations(),
        structures(),
    ])
}

enumerations! {
    /// Why a dispatch was undone.
    enum Suspicion {
        /// A tainted value may have arisen.
        Taint = 1,
        /// Something may be wrong that only the CPU can explain.
        Trouble = 2,
    }

    /// What is wrong with an access.
    enum Flaw {
        Outside = 0,
        Misaligned = 1,
        ReadOnly = 2,
        /// The vector is aligned only to its components. A fault that is no access has this too.
        Other = 3,
    }

    /// The bits of [`Frame::options`].
    enum FrameOption {
        FindsRaces = 1,
        ChecksAlignment = 2,
        WantsEarlyReturns = 4,
        /// The grid is too high or too deep for CUDA, and was launched as one row of blocks.
        IsFolded = 8,
        /// Their numbers need more than 22 bits.
        HasManyThreadgroups = 16,
    }
}

structures! {
    /// The state of the dispatches that were queued together. They are numbered from 1.
    struct Queue {
        /// The dispatch that has been undone. Later ones have not run.
        pub suspect: u32,
        /// The [`Suspicion`] for which it was undone.
        pub suspicion: u32,
        /// The dispatch whose sweep ran out of bitmaps. Later ones have not run.
        pub congested: u32,
        /// Entries of the table of faults that are in use.
        pub faults: u32,
        pub bitmaps_wanted: u32,
        /// Bitmaps that were written.
        pub bitmaps: u32,
    }

    /// What went wrong at one site with one origin.
    struct Fault {
        /// From the top: 12 bits of dispatch, 26 of site, 2 of [`Flaw`] and 24 of origin. It is 0 in a free entry.
        key: u64,
        pub count: u64,
        /// The flat index in the grid of the lowest thread that did it, inverted.
        pub height: u64,
        /// The lowest thread's operands. For an access, they are its offset and the length of the allocation.
        pub operands: [u64; 2],
        lock: u32,
        _padding: u32,
    }

    /// The bytes of a page that one kind of access touched, where that is only some of them.
    struct Bitmap {
        pub page: u64,
        /// The [`Shadow::number`] of the page's buffer.
        pub shadow: u32,
        /// The kind of access, as its number.
        pub kind: u32,
        pub bits: PageBits as "u32[PAGE / 32]",
    }

    /// From the lowest byte that a site touched to the highest.
    struct Span {
        /// Inverted, so that zeros are an empty span.
        pub not_start: u64,
        pub end: u64,
    }

    /// One of the threadgroups that use their memory in one way.
    struct Representative {
        /// The digest of that way, or 0 in a free entry.
        digest: u64,
        position: [u32; 3],
        _padding: u32,
    }

    /// The shadow allocation of one buffer, during a dispatch that detects races.
    #[derive(Default)]
    struct Shadow {
        pub data: u64 as "u8 *",
        /// The data from before the dispatch.
        pub mirror: u64 as "u8 *",
        /// A cell of 8 bytes for each granule if there is a mirror, and otherwise a byte. Or planes of bits.
        pub granules: u64 as "u8 *",
        /// A byte per page, which the sweep leaves with a bit for each kind of access that touched all of it.
        /// Without them, all its pages count as written.
        pub pages: u64 as "u8 *",
        pub page_count: u64,
        /// The length of a plane of bits, or 0 if it has none.
        pub plane_words: u64,
        /// The low bits of an offset that a [`Span`] does not tell apart.
        pub span_slack: u64,
        /// A granule has 2 to this power bytes.
        pub shift: u32,
        /// A [`Space`].
        pub space: u32,
        /// Counts the shadows of all dispatches of the queue.
        pub number: u32,
        /// 1 if all stores to it write the same value, and their race has been explained.
        pub has_one_value: u32,
    }

    /// An allocation that the host provides.
    #[derive(Default)]
    struct Region {
        pub base: u64 as "u8 *",
        /// A byte for each of its own, if some of them are unwritten.
        pub taints: u64 as "u8 *",
        pub shadow: u64 as "const Shadow *",
        /// Copies of the shadow's members.
        pub planes: u64 as "const u32 *",
        pub plane_words: u64,
        pub readable: u64,
        pub writable: u64,
        /// Where an argument's pointer starts; for threadgroup memory, where it lies in shared memory.
        pub start: u64,
        pub origin: u32,
        pub shift: u32,
    }

    /// One dispatch.
    struct Frame {
        /// A copy of this frame, for the functions that are not inlined.
        pub in_memory: u64 as "const Frame *",
        pub queue: u64 as "Queue *",
        pub faults: u64 as "Fault *",
        pub bitmaps: u64 as "Bitmap *",
        /// [`SPAN_COPIES`] rows, with one per site.
        pub spans: u64 as "Span *",
        /// [`MAX_REPRESENTATIVES`] entries.
        pub representatives: u64 as "Representative *",
        /// A word that ends its loops. The dispatches of one kernel share it.
        pub is_stopped: u64 as "u32 *",
        /// Where its first thread leaves the time, in nanoseconds.
        pub started: u64 as "u64 *",
        /// A region for each slot that is an argument.
        pub arguments: u64 as "const Region *",
        /// The regions that an address may lead to, by origin, and then an empty one.
        pub reachable: u64 as "const Region *",
        pub shadows: u64 as "const Shadow *",
        /// In nanoseconds.
        pub timeout: u64,
        pub threads: [u32; 3],
        /// `dispatch_threads_per_threadgroup`.
        pub full_size: [u32; 3],
        pub threadgroups: [u32; 3],
        pub number: u32,
        /// A set of [`FrameOption`]s.
        pub options: u32,
        pub reachable_count: u32,
        pub site_count: u32,
        /// The length of the data in shared memory.
        pub shared_bytes: u32,
        /// A granule of shared memory has 2 to this power bytes.
        pub shared_shift: u32,
        pub _padding: u32,
    }

    /// The parameter of the sweep.
    struct Sweep {
        pub frame: u64 as "const Frame *",
        /// 1 for its second launch.
        pub copies: u64,
    }
}

impl Fault {
    pub fn dispatch(&self) -> u32 {
        (self.key >> 52) as u32
    }

    pub fn site(&self) -> usize {
        (self.key >> 26) as usize % (1 << 26)
    }

    pub fn flaw(&self) -> Flaw {
        Flaw::ALL[(self.key >> 24) as usize % 4]
    }

    pub fn origin(&self) -> u32 {
        self.key as u32 % (1 << 24)
    }
}
