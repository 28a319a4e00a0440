//! The storage behind a buffer, and the address space that kernels see.

use std::alloc::{GlobalAlloc, Layout, System};
use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use assay_sys::memory::{ask_for_huge_pages, page_size};

use crate::{AccessKind, ByteSet};

/// A `gpuAddress`, split up. The top 24 bits name an allocation, whose first byte lies in the middle of
/// the other 40, so that a pointer that strays either way still tells where it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The allocation. 0 is none.
    pub id: u32,
    /// Bytes from the allocation's start.
    pub offset: i64,
}

impl Address {
    /// The bits below the id.
    pub const OFFSET_BITS: u32 = 40;
    /// Where offset 0 lies in the bits below the id.
    pub const BIAS: i64 = 1 << (Self::OFFSET_BITS - 1);
    /// Lower ids belong to the running kernel's own variables and arguments.
    pub const FIRST_MEMORY_ID: u32 = 1 << 16;

    /// The value of a pointer to this place.
    pub fn encode(self) -> u64 {
        (u64::from(self.id) << Self::OFFSET_BITS).wrapping_add_signed(Self::BIAS.wrapping_add(self.offset))
    }

    /// The place that a pointer with this value leads to.
    pub fn decode(value: u64) -> Self {
        Self { id: (value >> Self::OFFSET_BITS) as u32, offset: (value % (1 << Self::OFFSET_BITS)) as i64 - Self::BIAS }
    }
}

/// Ids are reused as late as possible, so that a stale address rarely names a new buffer.
struct Ids {
    next: u32,
    live: BTreeSet<u32>,
}

impl Ids {
    /// The next id in turn that no memory has. `None` if all are taken.
    fn take(&mut self) -> Option<u32> {
        const END: u32 = 1 << (64 - Address::OFFSET_BITS);
        let id = (self.next..END).chain(Address::FIRST_MEMORY_ID..self.next).find(|&id| self.live.insert(id))?;
        self.next = id + 1;
        Some(id)
    }
}

static IDS: Mutex<Ids> = Mutex::new(Ids { next: Address::FIRST_MEMORY_ID, live: BTreeSet::new() });

/// Bytes that the host and kernels share.
///
/// Like a GPU's memory it is changed through shared references, and only ever through raw pointers. Whoever
/// lends it out as a slice must keep dispatches away meanwhile.
pub struct Memory {
    start: NonNull<u8>,
    owner: Owner,
    length: usize,
    padding: usize,
    id: u32,
    /// Whether its id is that of another memory, which it stands in for.
    is_copy: bool,
    unwritten: Mutex<ByteSet>,
    written_bits: Mutex<BTreeMap<u64, u8>>,
    replica: Mutex<Option<Box<dyn Replica>>>,
    is_exposed: AtomicBool,
    is_changed: AtomicBool,
    has_host_run: AtomicBool,
    /// 0 unless it has had an alias.
    alias_address: AtomicUsize,
}

/// A copy of a [`Memory`] that an engine keeps elsewhere, and that may be the newer one.
pub trait Replica: Any + Send {
    /// Brings these bytes of the memory up to date, before the host reads or changes them.
    fn yield_to_host(&mut self, memory: &Memory, bytes: Range<u64>, kind: AccessKind);
}

enum Owner {
    Own(NonNull<u8>, Layout),
    /// Keeps the bytes alive.
    Lender {
        _keeper: Box<dyn Send + Sync>,
    },
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Owner::Own(allocation, layout) = *self {
            // SAFETY: allocated in `Memory::aligned` with this layout.
            unsafe { System.dealloc(allocation.as_ptr(), layout) };
        }
    }
}

// SAFETY: the bytes are owned or kept alive, and reached only through raw pointers whose users order their accesses.
unsafe impl Send for Memory {}
// SAFETY: the bytes are reached only through raw pointers, and all else that changes is behind a lock or atomic.
unsafe impl Sync for Memory {}

impl Memory {
    /// A cache line, so that vector accesses do not straddle two.
    const ALIGNMENT: usize = 64;

    /// Allocates zeros. `None` if the system has no room for them.
    pub fn zeroed(length: usize) -> Option<Self> {
        Self::aligned(length, Self::ALIGNMENT)
    }

    /// Allocates zeros in pages that hold nothing else. `None` if the system has no room for them.
    pub fn paged(length: usize) -> Option<Self> {
        Self::aligned(length, page_size())
    }

    fn aligned(length: usize, alignment: usize) -> Option<Self> {
        if length as u64 >= Address::BIAS as u64 {
            return None;
        }
        // Aligned by hand: only at small alignments does the allocator hand out untouched zero pages.
        let layout = Layout::from_size_align(length.next_multiple_of(alignment) + alignment, 1).ok()?;
        // SAFETY: the layout's size is not zero.
        let allocation = NonNull::new(unsafe { System.alloc_zeroed(layout) })?;
        let start = NonNull::new(allocation.as_ptr().map_addr(|address| address.next_multiple_of(alignment)))?;
        Self::new(start, length, Owner::Own(allocation, layout)).inspect(Self::ask_for_huge_pages)
    }

    /// Memory with its id and these bytes, to take its place when a dispatch is run again. `None` if there is no room.
    pub fn stand_in(&self, bytes: &[u8]) -> Option<Self> {
        let mut copy = Self::zeroed(bytes.len())?;
        // SAFETY: the copy is new, and has as many bytes.
        unsafe { copy.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        IDS.lock().unwrap_or_else(PoisonError::into_inner).live.remove(&copy.id);
        (copy.id, copy.is_copy) = (self.id, true);
        Some(copy)
    }

    /// Bytes that belong to the host program. `None` unless they are aligned for any atomic.
    ///
    /// # Safety
    /// The bytes may be read and written for as long as `keeper` lives, and nothing else touches them during a dispatch.
    pub unsafe fn borrowed(start: NonNull<u8>, length: usize, keeper: Box<dyn Send + Sync>) -> Option<Self> {
        let is_fit = start.cast::<u64>().is_aligned() && (length as u64) < Address::BIAS as u64;
        is_fit.then(|| Self::new(start, length, Owner::Lender { _keeper: keeper }))?
    }

    /// Whether the bytes belong to the host program.
    pub fn is_borrowed(&self) -> bool {
        matches!(self.owner, Owner::Lender { .. })
    }

    /// Gives the memory the rest of its last page as padding.
    ///
    /// # Safety
    /// The memory starts at a page, and what holds for its bytes holds for all of its last page.
    pub unsafe fn padded(mut self) -> Self {
        self.padding = self.length.next_multiple_of(ByteSet::PAGE as usize) - self.length;
        self
    }

    /// Bytes after the end that an overrun may really touch, as on a GPU. The overrun is still a fault.
    pub fn padding(&self) -> usize {
        self.padding
    }

    fn new(start: NonNull<u8>, length: usize, owner: Owner) -> Option<Self> {
        let id = IDS.lock().unwrap_or_else(PoisonError::into_inner).take()?;
        let is_exposed = matches!(owner, Owner::Lender { .. }).into();
        Some(Self {
            start,
            owner,
            length,
            padding: 0,
            id,
            is_copy: false,
            unwritten: Mutex::default(),
            written_bits: Mutex::default(),
            replica: Mutex::default(),
            is_exposed,
            is_changed: false.into(),
            has_host_run: true.into(),
            alias_address: 0.into(),
        })
    }

    /// Kernels sweep whole buffers, often a column at a time, and small pages then miss the TLB.
    fn ask_for_huge_pages(&self) {
        ask_for_huge_pages(self.start.addr().get()..self.start.addr().get() + self.length);
    }

    /// The length in bytes, without the padding.
    pub fn length(&self) -> usize {
        self.length
    }

    /// A number that no other live memory of the process has.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The bytes that count as uninitialised: none at first. An engine takes out what a dispatch writes.
    pub fn unwritten(&self) -> MutexGuard<'_, ByteSet> {
        self.unwritten.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The bit-fields that are set in bytes that are [unwritten](Self::unwritten) all the same, by offset. It means
    /// nothing for any other byte, so whoever makes a byte unwritten sets its entry.
    pub fn written_bits(&self) -> MutexGuard<'_, BTreeMap<u64, u8>> {
        self.written_bits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes these the only [written bits](Self::written_bits) in a range.
    pub fn replace_written_bits(&self, range: Range<u64>, bits: impl IntoIterator<Item = (u64, u8)>) {
        let mut written = self.written_bits();
        while let Some((&offset, _)) = written.range(range.clone()).next() {
            written.remove(&offset);
        }
        written.extend(bits);
    }

    /// The copy that an engine keeps, if any.
    pub fn replica(&self) -> MutexGuard<'_, Option<Box<dyn Replica>>> {
        self.replica.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Must come before the host touches these bytes through [`Memory::as_ptr`].
    pub fn claim(&self, bytes: Range<usize>, kind: AccessKind) {
        self.is_changed.fetch_or(kind == AccessKind::Write, Relaxed);
        if let Some(replica) = &mut *self.replica() {
            replica.yield_to_host(self, bytes.start as u64..bytes.end as u64, kind);
        }
    }

    /// Lets the host touch any byte from now on, unannounced, whenever no dispatch is running.
    pub fn expose(&self) {
        self.claim(0..self.length, AccessKind::Read);
        self.is_exposed.store(true, Relaxed);
    }

    /// Says that the host may have written exposed bytes since work last used them.
    pub fn note_host_has_run(&self) {
        self.has_host_run.store(true, Relaxed);
    }

    /// Whether bytes may have changed with no [claim](Self::claim) since this was last asked.
    pub fn take_unclaimed_changes(&self) -> bool {
        self.is_exposed() && (self.has_host_run.swap(false, Relaxed) || self.alias_address().is_some())
    }

    /// Whether the host has left the memory as the zeros that it started as.
    pub fn is_pristine(&self) -> bool {
        !self.is_changed.load(Relaxed) && !self.is_exposed()
    }

    /// Whether the memory was exposed or is borrowed.
    pub fn is_exposed(&self) -> bool {
        self.is_exposed.load(Relaxed)
    }

    /// Says that another memory shares some of its bytes.
    ///
    /// # Safety
    /// While a dispatch has this memory, its bytes may be read and written at `address` too.
    pub unsafe fn mark_as_alias(&self, address: usize) {
        self.alias_address.store(address, Relaxed);
    }

    /// Where the host sees its first byte, if it was [marked as an alias](Self::mark_as_alias).
    pub fn alias_address(&self) -> Option<usize> {
        Some(self.alias_address.load(Relaxed)).filter(|&address| address != 0)
    }

    /// The address of the first byte, as kernels see it.
    pub fn gpu_address(&self) -> u64 {
        Address { id: self.id, offset: 0 }.encode()
    }

    /// The first byte, aligned for any atomic.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if !self.is_copy {
            IDS.lock().unwrap_or_else(PoisonError::into_inner).live.remove(&self.id);
        }
    }
}
