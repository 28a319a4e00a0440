//! What generated code and the CPU engine share.
//!
//! Generated code carries out an access itself only after proving that all of it is inside its region and aligned.
//! Anything else, faulty or merely unusual, goes lane by lane through [`Context::service`].

use std::ops::Range;

use assay_engine::SIMD_WIDTH;
use assay_ir::{Access, Action, AtomicUse, Event};
use assay_report::Position;

/// The symbol of the [`Run`] function.
pub const RUN: &str = "run";

/// `(context, regions, groups, ready)`: runs each SIMD-group that has its bit in `ready`, lowest first, until it ends
/// or suspends; [`SimdGroup::state`] tells which. The regions are one per slot, and `ready` is not 0.
pub type Run = unsafe extern "C" fn(*mut Context, *mut Region, *mut SimdGroup, u32);

/// The [`SimdGroup::exit`] of a SIMD-group that has not left as a whole.
pub const NO_EXIT: u32 = u32::MAX;

/// An access whose check is elided stays within this many bytes from the start of its allocation, whatever happens.
pub const ELIDED_REACH: u64 = 2 * MAX_ELIDED_BYTES;
/// The length of the longest allocation whose checks may be elided.
pub const MAX_ELIDED_BYTES: u64 = 1 << 16;

/// The alignment of frames and private memory, which is that of the widest vector.
pub const FRAME_ALIGNMENT: usize = 256;

/// The word that begins a record of the access log. If the access was not traced to a slot, a word with its
/// [`Region::allocation`] follows. Then come the offsets. If there is one for each lane, and the buffer may be
/// [large](crate::LARGE_BUFFER), a last word has the base from which they count.
#[derive(Clone, Copy)]
pub struct RecordHeader {
    /// `simdgroup_index_in_threadgroup`, in bits 0 to 4.
    pub group: u32,
    /// How many words the offsets take, in bits 5 to 9.
    pub words: usize,
    /// Whether a word with the allocation follows, in bit 10.
    pub has_allocation: bool,
    /// The number of the [`Site`], in bits 11 to 31.
    pub site: u32,
    /// The active lanes, in bits 32 to 63.
    pub mask: u32,
}

impl RecordHeader {
    /// Encodes it as generated code does.
    #[inline(always)]
    pub fn to_word(self) -> u64 {
        let low = self.group | (self.words as u32) << 5 | u32::from(self.has_allocation) << 10 | self.site << 11;
        u64::from(low) | u64::from(self.mask) << 32
    }

    /// Decodes a word of the access log.
    #[inline(always)]
    pub fn of_word(word: u64) -> Self {
        let (low, mask) = (word as u32, (word >> 32) as u32);
        Self {
            group: low & 31,
            words: low as usize >> 5 & 31,
            has_allocation: low >> 10 & 1 == 1,
            site: low >> 11,
            mask,
        }
    }
}

/// A value for each lane, packed at its own size.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Lanes(pub [u64; SIMD_WIDTH]);

/// One worker's view of the running threadgroup.
#[repr(C)]
pub struct Context {
    /// `threadgroup_position_in_grid`.
    pub threadgroup: [u32; 3],
    /// Smaller than the dispatch's at the edges of a non-uniform grid.
    pub threads_per_threadgroup: [u32; 3],
    /// `dispatch_threads_per_threadgroup`.
    pub dispatch_threads_per_threadgroup: [u32; 3],
    /// `threadgroups_per_grid`.
    pub threadgroups_per_grid: [u32; 3],
    /// `threads_per_grid`.
    pub threads_per_grid: [u32; 3],
    /// Loop iterations until the next [`SiteKind::Loop`] service.
    pub fuel: u32,
    /// Not 0 once a guard has failed, so that a tainted value may have arisen.
    pub failed_guards: u32,
    /// Not 0 if no other worker runs this dispatch, so that atomics need no lock.
    pub is_alone: u32,
    /// Not 0 if all SIMD-groups have a turn, and a barrier that orders only threadgroup memory needs nothing of the
    /// engine. If every thread comes to one, they then get another turn at once.
    pub passes_barriers: u32,
    /// A bit for the number of each barrier that was passed so.
    pub passed_barriers: u64,
    /// The program's counters.
    pub counts: *mut u64,
    /// Where the next record of the access log goes. Each begins with a [`RecordHeader`].
    pub cursor: *mut u64,
    /// Once the cursor is past this, `attend` must be called.
    pub limit: *mut u64,
    /// `(context, record, region)`: deals with the last record, whose access has been checked and is about to
    /// happen. Returns whether it may; if not, it goes to the service.
    pub attend: unsafe extern "C" fn(*mut Context, *mut u64, *mut Region) -> u32,
    /// `(context, group, site, mask, origin, base)`: does what the site says for the lanes in the mask.
    /// Returns whether the SIMD-group must stop.
    pub service: unsafe extern "C" fn(*mut Context, *mut SimdGroup, u32, u32, u32, i64) -> u32,
    /// The region of an origin. It is empty unless all lanes see the same bytes there.
    pub resolve: unsafe extern "C" fn(*mut Context, u32) -> *mut Region,
    /// For a service: each lane's origin, where they differ.
    pub origins: Lanes,
    /// For a service: each lane's [`Index`].
    pub indices: Lanes,
    /// For a service: each field or operand on the way in, each field or result on the way out.
    pub data: [Lanes; 2 * Access::MAX_FIELDS],
}

/// An allocation, as one worker sees it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Region {
    /// Its first byte, aligned for any atomic.
    pub host: *mut u8,
    /// Bytes that may be read.
    pub readable: u64,
    /// Bytes that may be written: all or none.
    pub writable: u64,
    /// Where an argument's pointer starts.
    pub start: u64,
    /// The origin of pointers into it.
    pub origin: u32,
    /// The [`Attention`] bits that are set.
    pub attention: u32,
    /// The engine's own number for the allocation's shadow, which two bindings of one buffer share.
    pub allocation: u32,
    /// The start of the bytes that may be written without calling [`Context::attend`], which saves them first.
    pub saved_from: u64,
    /// The end of the bytes that may be written without that call.
    pub saved_to: u64,
    /// The lowest offset written so far.
    pub written_from: u64,
    /// The end of the highest write so far.
    pub written_to: u64,
    /// The sum of the sizes of the writes so far.
    pub written_bytes: u64,
}

/// What the engine wants to be shown of a region.
#[derive(Clone, Copy)]
pub enum Attention {
    /// Loads that may race.
    Loads = 1,
    /// Loads that cannot race.
    RaceFreeLoads = 2,
    /// Stores and atomics.
    Stores = 4,
    /// The taints of all accesses, since it may hold some.
    Taints = 8,
}

/// One SIMD-group of the running threadgroup.
#[repr(C, align(64))]
pub struct SimdGroup {
    /// `thread_position_in_threadgroup`, by axis and lane. Lanes that do not exist carry the pattern on.
    pub position: [[u32; SIMD_WIDTH]; 3],
    /// The lanes that exist.
    pub mask: u32,
    /// `simdgroup_index_in_threadgroup`.
    pub index: u32,
    /// Why it last returned.
    pub state: State,
    /// Where it goes on; 0 is its start.
    pub resumption: u32,
    /// At a barrier, unless the code is plain: the site of its [`Event::Barrier`].
    pub barrier: u32,
    /// The lanes that wait there.
    pub waiting: u32,
    /// The site of the [`Event::Leave`] that all its lanes took together, which needs no service.
    pub exit: u32,
    /// Its private variables.
    pub private: *mut u8,
    /// For each slot that is private: how many of its granules are unset or tainted in some lane.
    pub taint_counts: *const u32,
    /// Its values while it is suspended, in [`Widened::frame_bytes`](crate::Widened::frame_bytes).
    pub frame: *mut u8,
}

/// Why a SIMD-group returned.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum State {
    /// The SIMD-group has ended.
    Done,
    /// The SIMD-group waits for the rest of its threadgroup.
    AtBarrier,
    /// The SIMD-group may be waiting for another to change memory.
    Spinning,
}

/// A place where generated code may call for service.
pub struct Site {
    /// A position in the source, then the calls that led there.
    pub stack: Vec<Position>,
    /// What is to be done.
    pub kind: SiteKind,
}

/// What a service does.
pub enum SiteKind {
    /// Touches memory.
    Memory(MemorySite),
    /// A loop has used up the fuel.
    Loop,
    /// The operands are in the data, extended to 64 bits, and labels go in its first row.
    Event(Event),
    /// Bytes of a private variable have no value from now on.
    Declare {
        /// The variable's slot.
        slot: usize,
        /// The bytes of that slot.
        bytes: Range<u64>,
        /// An index into [`Program::unset_variables`](assay_ir::Program::unset_variables).
        variable: usize,
    },
    /// Notes an argument of a log message.
    LogArgument,
    /// Ends a log message, with this format.
    Log(std::sync::Arc<assay_engine::LogCall>),
}

/// An access to be carried out lane by lane.
pub struct MemorySite {
    /// Numbers the accesses of the source from 0, alike in every variant of its kernel.
    pub id: u32,
    /// Whether it is a load of threadgroup memory that cannot race.
    pub is_race_free: bool,
    /// What it is for, if it is an atomic.
    pub atomic: AtomicUse,
    /// Whether it is a poll in a loop that only its polls can end.
    pub is_wait: bool,
    /// Whether its lanes' addresses come from what each has loaded.
    pub is_lookup: bool,
    /// What it does.
    pub action: Action,
    /// What it touches.
    pub access: Access,
    /// What each lane adds to the base offset.
    pub index: Index,
    /// The slot that the pointer was traced to, if it was.
    pub slot: Option<usize>,
    /// Whether the origins are in [`Context::origins`].
    pub has_origins: bool,
    /// Each run of this many lanes loads the same thing, and reads it from the run's first lane.
    pub shared_by: usize,
}

/// How to read [`Context::indices`].
pub enum Index {
    /// All lanes use the base offset.
    None,
    /// 32 bits each, extended and then multiplied.
    Narrow {
        /// How they are extended.
        signed: bool,
        /// Bytes per step.
        scale: i64,
    },
    /// 64-bit byte offsets.
    Wide,
    /// The 64-bit offset at which each row starts.
    Rows(Box<Walk>),
}

/// How the lanes' addresses differ, where that is known before the kernel runs.
#[derive(Clone)]
pub struct Walk {
    /// How many runs of lanes have a start of their own.
    pub rows: usize,
    /// From its row's start to each lane's address.
    pub bytes: [u32; SIMD_WIDTH],
    /// From a row's start to the end of the furthest access.
    pub extent: u64,
    /// The bytes from each lane of a row to the next, if they are always the same.
    pub stride: Option<u64>,
}

impl Walk {
    /// The row that a lane is in.
    #[inline(always)]
    pub fn row(&self, lane: usize) -> usize {
        lane * self.rows / SIMD_WIDTH
    }
}
