//! What generated code and the CPU engine share.
//!
//! Generated code carries out an access itself only after proving that all of it is inside its region and aligned.
//! Anything else, faulty or merely unusual, goes lane by lane through [`Context::service`].

use std::ops::Range;

use assay_engine::SIMD_WIDTH;
use assay_report::Position;

use crate::event::Event;
use crate::ir::{Access, Atomic};

/// The symbol of the [`Run`] function.
pub const RUN: &str = "run";

/// `(context, regions, groups, ready)`: runs each SIMD-group that has its bit in `ready`, lowest first, until it ends
/// or suspends; [`SimdGroup::state`] tells which. The regions are one per slot, and `ready` is not 0.
pub type Run = unsafe extern "C" fn(*mut Context, *mut Region, *mut SimdGroup, u32);

/// The [`SimdGroup::exit`] of one that has not left as a whole.
pub const NO_EXIT: u32 = u32::MAX;

/// Rehearsed code keeps within this many bytes from the start of a threadgroup variable, whatever happens.
pub const REHEARSED_REACH: u64 = 2 * LONGEST_REHEARSED;
/// The length of the longest that it may be given.
pub const LONGEST_REHEARSED: u64 = 1 << 16;

/// The alignment of frames and private memory, which is that of the widest vector.
pub const FRAME_ALIGNMENT: usize = 256;

/// The word that begins a record of the journal. A word with the track follows if the access was not traced to a slot,
/// and then come the offsets.
#[derive(Clone, Copy)]
pub struct Head {
    /// `simdgroup_index_in_threadgroup`, in the lowest 5 bits.
    pub group: u32,
    /// How many words the offsets take, in the next 5.
    pub words: usize,
    /// In the next.
    pub has_track: bool,
    /// In the next 21.
    pub site: u32,
    /// In the high half.
    pub mask: u32,
}

impl Head {
    /// As generated code writes it.
    #[inline(always)]
    pub fn to_word(self) -> u64 {
        let low = self.group | (self.words as u32) << 5 | u32::from(self.has_track) << 10 | self.site << 11;
        u64::from(low) | u64::from(self.mask) << 32
    }

    /// The reverse.
    #[inline(always)]
    pub fn of_word(word: u64) -> Self {
        let (low, mask) = (word as u32, (word >> 32) as u32);
        Self { group: low & 31, words: low as usize >> 5 & 31, has_track: low >> 10 & 1 == 1, site: low >> 11, mask }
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
    /// Not 0 once a spoilt value may have arisen.
    pub suspicion: u32,
    /// Not 0 if no other worker runs this dispatch, so that atomics need no lock.
    pub is_alone: u32,
    /// Not 0 if all SIMD-groups have a turn, and a barrier that orders only threadgroup memory needs nothing of the
    /// engine. If every thread comes to one, they then get another turn at once.
    pub passes_barriers: u32,
    /// A bit for the number of each barrier that was passed so.
    pub passed_barriers: u64,
    /// Where the next record of the journal goes. Each begins with a [`Head`].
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
    pub data: [Lanes; 2 * Access::MOST_FIELDS],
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
    /// The engine's own number for the allocation, which two bindings of one buffer share.
    pub track: u32,
    /// The start of the bytes that may be written without calling [`Context::attend`], which saves them first.
    pub saved_from: u64,
    /// Their end.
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
    /// Loads that cannot.
    CalmLoads = 2,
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
    /// For each slot that is private: how many of its granules are unset or spoilt in some lane.
    pub doubts: *const u32,
    /// Its values while it is suspended, in [`Widened::frame_bytes`](crate::Widened::frame_bytes).
    pub frame: *mut u8,
}

/// Why a SIMD-group returned.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum State {
    /// It has ended.
    Done,
    /// It waits for the rest of its threadgroup.
    AtBarrier,
    /// It may be waiting for another SIMD-group to change memory.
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
    Forget {
        /// Where they are.
        slot: usize,
        /// Which they are.
        bytes: Range<u64>,
        /// An index into [`Program::unset_variables`](crate::Program::unset_variables).
        variable: usize,
    },
    /// Notes an argument of a log message.
    LogArgument,
    /// Ends a log message, with this format.
    Log(String),
}

/// An access to be carried out lane by lane.
pub struct MemorySite {
    /// The same for one access of the source in every variant of its kernel, and less than their number.
    pub id: u32,
    /// Whether it is a load of threadgroup memory that cannot race.
    pub is_calm: bool,
    /// Whether it is an atomic that clears or collects a count, and so races with those that update it.
    pub is_tally: bool,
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

/// What an access does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Fills the data.
    Load,
    /// Writes the data.
    Store,
    /// Takes operands from the data, and leaves the old values in its first row.
    Atomic(Atomic),
    /// Fills two rows of the data for each field: its spoilt bits and its label.
    TaintOf,
    /// Takes the same from the data.
    Taint {
        /// A clean field leaves what was there.
        accumulates: bool,
    },
}

impl Action {
    /// Whether it may change memory or its taints.
    #[inline]
    pub fn writes(self) -> bool {
        !matches!(self, Action::Load | Action::Atomic(Atomic::Load) | Action::TaintOf)
    }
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
    /// That of a lane.
    #[inline(always)]
    pub fn row(&self, lane: usize) -> usize {
        lane * self.rows / SIMD_WIDTH
    }
}
