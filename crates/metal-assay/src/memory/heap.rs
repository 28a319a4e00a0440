//! Heaps: resources that share a block of memory, and become resident together.
//!
//! Each resource has memory of its own, so an overrun from one into the next is still caught. Its place in the heap
//! only says which others it aliases. The buffers of a placement heap also lie in one block, since a write of a kernel
//! or through a pointer must reach their aliases at once.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};

use assay_engine::Memory;
use parking_lot::Mutex;

use crate::call_site::misuse;
use crate::memory::Context;
use crate::memory::ordering::{History, Tracker};
use crate::memory::resource::{Alias, Allocation, Blueprint, Charge};
use crate::{Buffer, HazardTrackingMode, Result, StorageMode, Texture, TextureDescriptor};

/// The counterpart of `MTLHeapType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeapType {
    /// The heap chooses where each resource lies.
    Automatic,
    /// The host does, and resources may overlap.
    Placement,
}

/// The counterpart of `MTLHeapDescriptor`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeapDescriptor {
    /// In bytes.
    pub size: usize,
    /// Who places its resources.
    pub heap_type: HeapType,
    /// The storage of all the heap's resources: shared or private.
    pub storage_mode: StorageMode,
    /// The tracking of all the heap's resources. Metal tracks a tracked heap as if it were one resource.
    pub hazard_tracking_mode: HazardTrackingMode,
}

impl HeapDescriptor {
    /// Metal's defaults: automatic, private and untracked.
    pub fn new(size: usize) -> Self {
        let (heap_type, storage_mode) = (HeapType::Automatic, StorageMode::Private);
        Self { size, heap_type, storage_mode, hazard_tracking_mode: HazardTrackingMode::Default }
    }
}

/// The counterpart of `MTLHeap`. Its resources start uninitialised.
#[derive(Clone)]
pub struct Heap(Arc<HeapState>);

struct HeapState {
    device: Context,
    descriptor: HeapDescriptor,
    tracker: Option<Arc<Tracker>>,
    members: Mutex<Members>,
    /// Made for the first buffer that needs it. `None` if there was no room.
    block: OnceLock<Option<Arc<Memory>>>,
    is_write_combined: AtomicBool,
    _charge: Charge,
}

#[derive(Default)]
struct Members {
    /// By their offsets.
    list: Vec<Member>,
    /// Whether any was ever aliasable. Until then, nobody needs to look for aliases.
    may_alias: bool,
}

struct Member {
    id: u32,
    extent: Range<usize>,
    is_aliasable: bool,
    contents: Weak<Allocation>,
    history: Arc<Mutex<History>>,
}

impl Member {
    fn is_released(&self) -> bool {
        self.contents.strong_count() == 0
    }
}

/// Where a resource lies.
pub(crate) struct Placement {
    pub heap: Heap,
    pub offset: usize,
}

impl Placement {
    /// Whether the host chose the offset.
    pub fn is_chosen(&self) -> bool {
        self.heap.0.descriptor.heap_type == HeapType::Placement
    }
}

impl Heap {
    #[track_caller]
    pub(crate) fn new(device: &Context, descriptor: &HeapDescriptor) -> Result<Self> {
        if descriptor.size == 0 || isize::try_from(descriptor.size).is_err() {
            return Err(device.recorded(misuse(format!("a heap cannot have a size of {}", descriptor.size))));
        }
        if descriptor.storage_mode == StorageMode::Managed {
            return Err(device.recorded(misuse("a heap cannot have managed storage").help("make it private or shared")));
        }
        Ok(Self(Arc::new(HeapState {
            device: device.clone(),
            descriptor: descriptor.clone(),
            tracker: (descriptor.hazard_tracking_mode == HazardTrackingMode::Tracked).then(Arc::default),
            members: Mutex::default(),
            block: OnceLock::new(),
            is_write_combined: AtomicBool::default(),
            _charge: Charge::new(device, descriptor.size),
        })))
    }

    /// What it was made from.
    pub fn descriptor(&self) -> &HeapDescriptor {
        &self.0.descriptor
    }

    /// Bytes that it has room for.
    pub fn size(&self) -> usize {
        self.0.descriptor.size
    }

    /// Bytes that its live resources take, unless they are aliasable. A real heap also pads each of them.
    pub fn used_size(&self) -> usize {
        self.size() - self.gaps(&self.0.members.lock()).iter().map(Range::len).sum::<usize>()
    }

    /// The length of the longest buffer that it has room for.
    pub fn max_available_size(&self) -> usize {
        self.gaps(&self.0.members.lock()).iter().map(Range::len).max().unwrap_or(0)
    }

    /// A buffer of `length` bytes in an automatic heap.
    #[track_caller]
    pub fn make_buffer(&self, length: usize) -> Result<Buffer> {
        self.buffer(length, None)
    }

    /// A buffer at `offset` in a placement heap. Where it overlaps live buffers, it shares their bytes.
    #[track_caller]
    pub fn make_buffer_with_offset(&self, length: usize, offset: usize) -> Result<Buffer> {
        self.buffer(length, Some(offset))
    }

    /// A texture in an automatic heap. The heap's resource options hold, not the descriptor's.
    #[track_caller]
    pub fn make_texture(&self, descriptor: &TextureDescriptor) -> Result<Texture> {
        self.texture(descriptor, None)
    }

    /// A texture at `offset` in a placement heap.
    #[track_caller]
    pub fn make_texture_with_offset(&self, descriptor: &TextureDescriptor, offset: usize) -> Result<Texture> {
        self.texture(descriptor, Some(offset))
    }

    /// Makes a resource of `length` bytes, unless only its other resources leave an automatic heap no room for that.
    ///
    /// Allocators learn from a nil result that they need another heap, so that is no finding.
    #[doc(hidden)]
    pub fn if_room<T>(&self, length: usize, make: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        let is_automatic = self.0.descriptor.heap_type == HeapType::Automatic;
        let is_too_full = is_automatic && (self.max_available_size() + 1..=self.size()).contains(&length);
        (!is_too_full).then(make).transpose()
    }

    /// Checks the storage mode that the host has asked for with a resource of this heap.
    #[track_caller]
    #[doc(hidden)]
    pub fn check_storage_mode(&self, asked: StorageMode) -> Result<()> {
        let [own, asked] = [self.0.descriptor.storage_mode, asked].map(|mode| format!("{mode:?}").to_lowercase());
        if own == asked {
            return Ok(());
        }
        let finding = misuse(format!("a resource with {asked} storage is asked of a heap with {own} storage"))
            .help("give both the same storage mode: a heap is private unless its descriptor says otherwise")
            .help("on a real device the call fails, or ends the process");
        Err(self.device().recorded(finding))
    }

    #[track_caller]
    fn buffer(&self, length: usize, offset: Option<usize>) -> Result<Buffer> {
        let blueprint = Buffer::blueprint(self.device(), length, Default::default())?;
        self.allocate(blueprint, offset).map(Buffer::new)
    }

    #[track_caller]
    fn texture(&self, descriptor: &TextureDescriptor, offset: Option<usize>) -> Result<Texture> {
        let texels = self.allocate(Texture::blueprint(self.device(), descriptor)?, offset)?;
        Texture::packed(descriptor, texels)
    }

    #[track_caller]
    fn allocate(&self, blueprint: Blueprint, offset: Option<usize>) -> Result<Arc<Allocation>> {
        let (device, length) = (self.device(), blueprint.length);
        let mut members = self.0.members.lock();
        self.forget_released(&mut members);
        let start = self.place(&members, length, offset).map_err(|error| device.recorded(error))?;
        let blueprint = Blueprint { options: self.0.descriptor.storage_mode.into(), ..blueprint };
        let placement = Some(Placement { heap: self.clone(), offset: start });
        let allocation = match offset.and_then(|offset| self.part_of_block(&blueprint, offset)) {
            Some(memory) => Allocation::of_memory(device, memory, blueprint, placement)?,
            None => Allocation::new(device, blueprint, placement)?,
        };
        let member = Member {
            id: allocation.id(),
            extent: start..start + length,
            is_aliasable: offset.is_some(),
            contents: Arc::downgrade(&allocation),
            history: allocation.history.clone(),
        };
        members.may_alias |= member.is_aliasable;
        let place = members.list.partition_point(|other| other.extent.start <= start);
        members.list.insert(place, member);
        drop(members);

        let access = &mut device.lock_memory();
        allocation.discard(0..length, access);
        allocation.mark_aliases(allocation.aliases());
        for alias in allocation.aliases() {
            if let Some(other) = alias.allocation.upgrade() {
                other.spill(0..other.length(), &allocation, -alias.shift, access);
            }
        }
        Ok(allocation)
    }

    /// The memory of a placed buffer.
    fn part_of_block(&self, blueprint: &Blueprint, offset: usize) -> Option<Memory> {
        if !blueprint.is_buffer {
            return None;
        }
        let block = self.0.block.get_or_init(|| Memory::paged(self.size()).map(Arc::new)).clone()?;
        // SAFETY: the place lies inside the block, which the result keeps alive, and work holds the device's lock.
        unsafe { Memory::borrowed(NonNull::new(block.as_ptr().add(offset))?, blueprint.length, Box::new(block)) }
    }

    /// The offset of a new resource.
    #[track_caller]
    fn place(&self, members: &Members, length: usize, offset: Option<usize>) -> Result<usize> {
        let size = self.size();
        let finding = match (self.0.descriptor.heap_type, offset) {
            (HeapType::Automatic, None) => {
                let gaps = self.gaps(members);
                if let Some(gap) = gaps.iter().find(|gap| gap.len() >= length) {
                    return Ok(gap.start);
                }
                let free = gaps.iter().map(Range::len).max().unwrap_or(0);
                misuse(format!("the heap has {free} of its {size} bytes free in one piece, too few for {length}"))
                    .help("Metal returns nil for it: make the heap larger, or release one of its resources first")
            }
            (HeapType::Placement, Some(offset)) if offset.saturating_add(length) <= size => return Ok(offset),
            (HeapType::Placement, Some(offset)) => {
                misuse(format!("{length} bytes at offset {offset} are outside a heap of {size}"))
            }
            (HeapType::Placement, None) => misuse("a resource of a placement heap needs an offset"),
            (HeapType::Automatic, Some(_)) => {
                misuse("an automatic heap takes no offset").help("make the heap's type `placement`")
            }
        };
        Err(finding.into())
    }

    /// The ranges that a new resource may take.
    fn gaps(&self, members: &Members) -> Vec<Range<usize>> {
        let is_placed = self.0.descriptor.heap_type == HeapType::Placement;
        let (mut gaps, mut end) = (Vec::new(), 0);
        for member in members.list.iter().filter(|member| !member.is_released() && (is_placed || !member.is_aliasable))
        {
            gaps.extend((end < member.extent.start).then_some(end..member.extent.start));
            end = end.max(member.extent.end);
        }
        gaps.push(end..self.size());
        gaps
    }

    /// A real heap reuses the place of a resource that was not aliasable only once its work has completed.
    fn forget_released(&self, members: &mut Members) {
        let observed = self.device().observed();
        let is_needed = |member: &Member| member.is_aliasable && !member.history.lock().is_settled(&observed);
        members.list.retain(|member| !member.is_released() || is_needed(member));
    }

    pub(crate) fn make_aliasable(&self, id: u32) {
        let mut members = self.0.members.lock();
        members.may_alias = true;
        members.list.iter_mut().filter(|member| member.id == id).for_each(|member| member.is_aliasable = true);
    }

    pub(crate) fn is_aliasable(&self, id: u32) -> bool {
        self.0.members.lock().list.iter().any(|member| member.id == id && member.is_aliasable)
    }

    /// The others that overlap the resource at `offset`.
    pub(crate) fn aliases_of(&self, allocation: &Allocation, offset: usize) -> Vec<Alias> {
        let members = self.0.members.lock();
        if !members.may_alias {
            return Vec::new();
        }
        let before_end = members.list.iter().take_while(|member| member.extent.start < offset + allocation.length());
        let overlapping = before_end.filter(|member| offset < member.extent.end && member.id != allocation.id());
        let alias = |member: &Member| Alias {
            id: member.id,
            shift: offset as i64 - member.extent.start as i64,
            allocation: member.contents.clone(),
            history: member.history.clone(),
        };
        overlapping.map(alias).collect()
    }

    pub(crate) fn device(&self) -> &Context {
        &self.0.device
    }

    /// The cache mode that the host asked for, which changes nothing here.
    pub(crate) fn is_write_combined(&self) -> &AtomicBool {
        &self.0.is_write_combined
    }

    pub(crate) fn tracker(&self) -> Option<Arc<Tracker>> {
        self.0.tracker.clone()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn allocations(&self) -> Vec<Arc<Allocation>> {
        let members = self.0.members.lock();
        let all = members.list.iter().filter_map(|member| member.contents.upgrade());
        all.filter(|allocation| !allocation.is_released()).collect()
    }
}
