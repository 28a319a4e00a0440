//! The memory behind a resource.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use assay_engine::{AccessKind, ByteSet, Memory};
use assay_report::Kind;
use parking_lot::Mutex;

use super::Coverage;
use super::lifetime::Lifetime;
use crate::call_site::{bad_call, misuse};
use crate::memory::Context;
use crate::memory::MemoryAccess;
use crate::memory::heap::Placement;
use crate::memory::host_type::TypedRange;
use crate::memory::ordering::{self, History, Managed, Tracker, View};
use crate::memory::tensor::TensorView;
use crate::memory::texture::Role;
use crate::{Error, HazardTrackingMode, ResourceOptions, Result, StorageMode};

/// A block of device memory.
pub struct Allocation {
    pub(crate) device: Context,
    pub(crate) memory: Arc<Memory>,
    pub(crate) label: Mutex<Option<String>>,
    /// The member of an argument buffer that led to it in the last faulty dispatch, which stands in for a label.
    pub(crate) member: Mutex<Option<String>>,
    /// Whether it holds a framework's array, so that no user has worked out its length.
    pub(crate) is_array: AtomicBool,
    pub(crate) coverage: Mutex<Coverage>,
    pub(crate) host_type: Mutex<Option<TypedRange>>,
    pub(crate) is_buffer: bool,
    pub(crate) is_function_table: AtomicBool,
    /// Whether each byte stands for a command of an indirect command buffer.
    pub(crate) holds_commands: AtomicBool,
    /// The cache mode that the host asked for, which changes nothing here.
    pub(crate) is_write_combined: AtomicBool,
    /// A buffer has one too, once a texture is made over it.
    pub(crate) texture_role: OnceLock<Role>,
    /// The tensor whose descriptor it is.
    pub(crate) tensor: OnceLock<TensorView>,
    /// The descriptors of the textures and the tensors whose contents it holds.
    pub(crate) descriptors: Mutex<Vec<Weak<Self>>>,
    pub(crate) storage_mode: StorageMode,
    pub(crate) placement: Option<Placement>,
    /// `None` if it is untracked.
    pub(crate) tracker: Option<Arc<Tracker>>,
    /// `None` unless it has two copies, and hazards are looked for.
    pub(crate) managed: Option<Mutex<Managed>>,
    pub(crate) history: Arc<Mutex<History>>,
    pub(crate) view: View,
    pub(super) is_in_host_memory: AtomicBool,
    pub(super) lifetime: Mutex<Lifetime>,
}

/// What an allocation is to be.
pub(crate) struct Blueprint {
    pub length: usize,
    pub is_buffer: bool,
    pub options: ResourceOptions,
}

impl Allocation {
    /// Zeroed memory. A placement brings its heap's hazard tracking.
    #[track_caller]
    pub(crate) fn new(device: &Context, blueprint: Blueprint, placement: Option<Placement>) -> Result<Arc<Self>> {
        let no_room = || Error::Usage(format!("this machine has no room for a resource of {} bytes", blueprint.length));
        // The host may take a pointer to a buffer, whose pages are then protected.
        let may_be_watched = blueprint.is_buffer && blueprint.options.storage_mode != StorageMode::Private;
        let memory = if may_be_watched { Memory::paged(blueprint.length) } else { Memory::zeroed(blueprint.length) };
        let memory = memory.ok_or_else(no_room)?;
        Self::of_memory(device, memory, blueprint, placement)
    }

    /// An allocation around memory that exists.
    #[track_caller]
    pub(crate) fn of_memory(
        device: &Context,
        memory: Memory,
        blueprint: Blueprint,
        placement: Option<Placement>,
    ) -> Result<Arc<Self>> {
        let Blueprint { length: _, is_buffer, options: ResourceOptions { storage_mode, hazard_tracking_mode } } =
            blueprint;
        let (profile, is_managed) = (device.options().device, storage_mode == StorageMode::Managed);
        if is_managed && !profile.is_mac() {
            let message = format!("managed storage exists only on Macs, and `{}` is not one", profile.name);
            return Err(device.recorded(bad_call(Kind::UnsupportedFeature, message).help("use shared storage")));
        }
        let has_copies = is_managed && !profile.has_unified_memory() && device.options().checks.contains(Kind::Hazard);
        let allocation = Arc::new(Self {
            device: device.clone(),
            memory: Arc::new(memory),
            label: Mutex::default(),
            coverage: Mutex::default(),
            host_type: Mutex::default(),
            is_buffer,
            is_function_table: AtomicBool::default(),
            holds_commands: AtomicBool::default(),
            is_write_combined: AtomicBool::default(),
            member: Mutex::default(),
            is_array: AtomicBool::default(),
            texture_role: OnceLock::new(),
            tensor: OnceLock::new(),
            descriptors: Mutex::default(),
            storage_mode,
            tracker: match &placement {
                Some(placement) => placement.heap.tracker(),
                None => (hazard_tracking_mode != HazardTrackingMode::Untracked).then(Arc::default),
            },
            placement,
            managed: has_copies.then(Mutex::default),
            history: Arc::default(),
            view: View::default(),
            is_in_host_memory: AtomicBool::default(),
            lifetime: Mutex::default(),
        });
        device.0.allocations.lock().insert(allocation.id(), Arc::downgrade(&allocation));
        Ok(allocation)
    }

    pub(crate) fn id(&self) -> u32 {
        self.memory.id()
    }

    pub(crate) fn length(&self) -> usize {
        self.memory.length()
    }

    pub(crate) fn label(&self) -> Option<String> {
        self.label.lock().clone()
    }

    /// Labels a descriptor and its contents. A resource that only lends it those keeps a label of its own.
    pub(crate) fn set_descriptor_label(&self, contents: &Self, label: &str) {
        let earlier = self.label.lock().replace(label.to_owned());
        let mut of_contents = contents.label.lock();
        if *of_contents == earlier {
            *of_contents = Some(label.to_owned());
        }
    }

    /// What a message calls it.
    pub(crate) fn describe(&self) -> String {
        let unlabelled = || format!("an unlabelled resource of {} {}s", self.length(), self.unit());
        self.label().or_else(|| self.member.lock().clone()).map_or_else(unlabelled, |label| format!("`{label}`"))
    }

    /// What a message calls each of its bytes.
    pub(crate) fn unit(&self) -> &'static str {
        if self.holds_commands.load(Ordering::Relaxed) { "command" } else { "byte" }
    }

    pub(crate) fn contains(&self, range: &Range<usize>) -> bool {
        range.start <= range.end && range.end <= self.length()
    }

    /// Checks an access to these bytes by the host call that is being made. The access is carried out in any case.
    #[track_caller]
    pub(crate) fn host_access(
        &self,
        kind: AccessKind,
        ranges: impl Iterator<Item = Range<usize>>,
        _access: &MemoryAccess<'_>,
    ) {
        if self.storage_mode == StorageMode::Private {
            let verb = if kind == AccessKind::Read { "reads" } else { "writes" };
            let mut finding = misuse(format!("the CPU {verb} {}, whose storage is private", self.describe()))
                .help("copy it to or from a shared buffer with a blit, or make it shared")
                .help("on a real device the CPU has no pointer to private memory");
            finding.buffer = self.label();
            return self.device.add_finding(finding);
        }
        ordering::host_access(self, kind, ranges);
    }

    /// Refuses a call that is only for managed resources.
    #[track_caller]
    pub(crate) fn check_managed(&self, call: &str) -> Result<()> {
        if self.storage_mode == StorageMode::Managed {
            return Ok(());
        }
        let finding = misuse(format!("`{call}` is called for {}, whose storage is not managed", self.describe()));
        Err(finding
            .help("call it only where the storage mode is managed: Apple's API validation stops the program here")
            .into())
    }

    /// Sends the CPU's writes in this range to the GPU's copy, if there is one.
    pub(crate) fn did_modify(&self, range: Range<usize>, access: &MemoryAccess<'_>) {
        if let Some(managed) = &self.managed {
            access.open(self);
            managed.lock().did_modify(self, range, access);
        }
    }

    pub(crate) fn bytes<'a>(&'a self, range: Range<usize>, access: &'a MemoryAccess<'_>) -> &'a [u8] {
        assert!(access.covers(&self.device), "objects of other devices are refused when they are encoded");
        assert!(self.contains(&range), "ranges are checked when they are given");
        access.open(self);
        self.memory.claim(range.clone(), AccessKind::Read);
        // SAFETY: the memory is initialised and holds the range. Whatever writes it borrows `access` mutably, but
        // for `claim`, which never writes bytes that were claimed since the last dispatch.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().add(range.start), range.len()) }
    }

    /// Sets each byte in `range`.
    pub(crate) fn fill(&self, range: Range<usize>, value: u8, access: &mut MemoryAccess<'_>) {
        if self.device.0.engine.fill(&self.memory, range.start as u64..range.end as u64, value) {
            self.note_written(range.clone(), access);
        } else {
            self.bytes_mut(range.clone(), access).fill(value);
        }
        self.update_aliases(range, access);
    }

    /// Changes the bytes in `range`, which count as written from now on.
    pub(crate) fn write(&self, range: Range<usize>, access: &mut MemoryAccess<'_>, write: impl FnOnce(&mut [u8])) {
        write(self.bytes_mut(range.clone(), access));
        self.update_aliases(range, access);
    }

    /// Readies it for a host that may write any of its bytes unannounced.
    pub(crate) fn expose(&self, access: &mut MemoryAccess<'_>) {
        self.note_written(0..self.length(), access);
        self.memory.expose();
        for alias in self.aliases() {
            if let Some(other) = alias.allocation.upgrade().filter(|other| other.memory.is_borrowed()) {
                self.spill(0..self.length(), &other, alias.shift, access);
            }
        }
    }

    /// Copies the bytes in `from`, and whether each was ever written, to `offset` in `destination`.
    pub(crate) fn copy_to(&self, from: Range<usize>, destination: &Self, offset: usize, access: &mut MemoryAccess<'_>) {
        self.copy_past_aliases(from.clone(), destination, offset, access);
        destination.update_aliases(offset..offset + from.len(), access);
    }

    /// Makes the bytes in `range` count as never written.
    pub(crate) fn discard(&self, range: Range<usize>, _access: &mut MemoryAccess<'_>) {
        self.memory.replace_written_bits(range.start as u64..range.end as u64, []);
        self.memory.unwritten().add(&byte_set(range));
    }

    pub(super) fn copy_past_aliases(
        &self,
        from: Range<usize>,
        destination: &Self,
        offset: usize,
        access: &mut MemoryAccess<'_>,
    ) {
        let unwritten = self.memory.unwritten();
        let holes =
            if unwritten.is_empty() { ByteSet::default() } else { unwritten.intersection(&byte_set(from.clone())) };
        drop(unwritten);
        let (engine, to) = (&self.device.0.engine, offset..offset + from.len());
        if self.has_bytes_in(destination, offset as i64 - from.start as i64) {
            // The bytes are in place, and another thread may be writing them through a pointer.
            access.open(self);
            self.memory.claim(from.clone(), AccessKind::Read);
            destination.memory.claim(to.clone(), AccessKind::Write);
            destination.note_written(to, access);
        } else if engine.copy(&self.memory, from.start as u64..from.end as u64, &destination.memory, offset as u64) {
            destination.note_written(to, access);
        } else {
            let bytes = self.bytes(from.clone(), access).to_vec();
            destination.bytes_mut(to, access).copy_from_slice(&bytes);
        }
        let moved = |at: u64| at - from.start as u64 + offset as u64;
        destination.memory.unwritten().add(&holes.ranges().map(|hole| moved(hole.start)..moved(hole.end)).collect());
        let from = from.start as u64..from.end as u64;
        let bits = Vec::from_iter(self.memory.written_bits().range(from.clone()).map(|(&at, &bits)| (moved(at), bits)));
        destination.memory.replace_written_bits(moved(from.start)..moved(from.end), bits);
    }

    fn note_written(&self, range: Range<usize>, access: &mut MemoryAccess<'_>) {
        assert!(access.covers(&self.device), "objects of other devices are refused when they are encoded");
        self.coverage.lock().cover(&range);
        self.forget_plain_type();
        let mut unwritten = self.memory.unwritten();
        if !unwritten.is_empty() {
            unwritten.remove(&byte_set(range));
        }
    }

    fn bytes_mut<'a>(&'a self, range: Range<usize>, access: &'a mut MemoryAccess<'_>) -> &'a mut [u8] {
        self.note_written(range.clone(), access);
        access.open(self);
        self.memory.claim(range.clone(), AccessKind::Write);
        // SAFETY: the memory is initialised and this long. Whatever else touches it borrows `access`.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.memory.as_ptr(), self.length()) };
        &mut bytes[range]
    }

    /// All that is resident once it is: itself, and the descriptors of the textures and the tensors that show it.
    pub(crate) fn with_descriptors(self: Arc<Self>) -> impl Iterator<Item = Arc<Self>> {
        let descriptors: Vec<_> = self.descriptors.lock().iter().filter_map(Weak::upgrade).collect();
        descriptors.into_iter().chain([self])
    }

    pub(crate) fn is_descriptor(&self) -> bool {
        matches!(self.texture_role.get(), Some(Role::Descriptor(_))) || self.tensor.get().is_some()
    }

    /// The memory of the resource that a buffer index has, if this is bound there.
    pub(crate) fn bound_contents(self: &Arc<Self>) -> &Arc<Self> {
        self.tensor.get().map_or(self, |tensor| &tensor.elements)
    }

    /// A descriptor for kernels to read, which is resident whenever this memory is. `contents` is given its address.
    pub(crate) fn make_descriptor(&self, length: usize, contents: impl FnOnce(u64, &mut [u8])) -> Result<Arc<Self>> {
        let blueprint = Blueprint { length, is_buffer: false, options: Default::default() };
        let descriptor = Self::new(&self.device, blueprint, None)?;
        let address = descriptor.memory.gpu_address();
        descriptor.write(0..length, &mut self.device.lock_memory(), |bytes| contents(address, bytes));
        let mut descriptors = self.descriptors.lock();
        descriptors.retain(|known| known.strong_count() > 0);
        descriptors.push(Arc::downgrade(&descriptor));
        Ok(descriptor)
    }

    pub(crate) fn holds_texels(&self) -> bool {
        matches!(self.texture_role.get(), Some(Role::Texels(..)))
    }

    /// Must follow a write whose type is unknown.
    pub(crate) fn forget_plain_type(&self) {
        self.host_type.lock().take_if(|known| !known.host_type.is_struct());
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        ordering::stop_watching(self);
        self.leave_host_memory();
        self.bury();
        self.device.0.allocations.lock().remove(&self.id());
        self.coverage.get_mut().findings().for_each(|finding| self.device.add_finding(finding));
    }
}

fn byte_set(range: Range<usize>) -> ByteSet {
    (range.start as u64..range.end as u64).into()
}
