//! Buffers, and the host's access to them.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use assay_engine::{AccessKind, ByteSet, Memory};
use assay_profile::Feature;
use assay_report::{Finding, Severity};
use assay_sys::memory::{Mapping, page_size};
use bytemuck::{NoUninit, Pod};

use crate::call_site::misuse;
use crate::memory::host_type::{HostType, TypedRange};
use crate::memory::resource::{Allocation, Backed, Blueprint, Output, Owner};
use crate::memory::{Context, ordering};
use crate::{Error, Resource, ResourceOptions, Result, StorageMode};

/// From this length on, the allocator of macOS hands out whole pages.
const MIN_PAGE_ALIGNED_BLOCK: usize = 128 << 10;
const ALIGN_TO_PAGES: &str =
    "align the memory to `getpagesize()` and round its length up to that, or let Metal copy it";

/// The counterpart of `MTLBuffer`. It is released when its last handle is dropped.
///
/// The host reads and writes it by copying. Touching bytes that committed work may still be using is a `hazard`.
#[derive(Clone)]
pub struct Buffer(pub(crate) Arc<Allocation>, pub(crate) Arc<Owner>);

impl Buffer {
    #[track_caller]
    pub(crate) fn zeroed(device: &Context, length: usize, options: impl Into<ResourceOptions>) -> Result<Self> {
        Allocation::new(device, Self::blueprint(device, length, options.into())?, None).map(Self::new)
    }

    #[track_caller]
    pub(crate) fn with_data<T: NoUninit>(
        device: &Context,
        data: &[T],
        options: impl Into<ResourceOptions>,
    ) -> Result<Self> {
        let buffer = Self::zeroed(device, size_of_val(data), options)?;
        buffer.write(0, data)?;
        buffer.0.did_modify(0..buffer.length(), &device.lock_memory());
        Ok(buffer)
    }

    #[track_caller]
    pub(crate) fn mapped(device: &Context, length: usize, options: impl Into<ResourceOptions>) -> Result<Self> {
        let blueprint = Self::blueprint(device, length, options.into())?;
        let pages = (blueprint.options.storage_mode != StorageMode::Private).then(|| Mapping::pair(length)).flatten();
        let Some((own, hosts)) = pages else { return Allocation::new(device, blueprint, None).map(Self::new) };
        // SAFETY: the pages are whole, and live as long as the mapping.
        let memory = unsafe { Memory::borrowed(own.start(), length, Box::new(own)).map(|memory| memory.padded()) };
        let memory =
            memory.ok_or_else(|| Error::Usage(format!("this machine has no room for a buffer of {length} bytes")))?;
        let allocation = Allocation::of_memory(device, memory, blueprint, None)?;
        allocation.view.mapping.get_or_init(|| hosts);
        Ok(Self::new(allocation))
    }

    /// # Safety
    /// As for [`Device::make_buffer_with_bytes_no_copy`](crate::Device::make_buffer_with_bytes_no_copy).
    #[track_caller]
    pub(crate) unsafe fn watching(
        device: &Context,
        bytes: NonNull<[u8]>,
        options: impl Into<ResourceOptions>,
        keeper: impl Send + Sync + 'static,
    ) -> Result<Self> {
        // Metal may decline memory that starts inside a page too, and programs copy it then.
        if !bytes.cast::<u64>().is_aligned() {
            let finding =
                misuse("a no-copy buffer needs whole pages, and none is made of memory not aligned to 8 bytes");
            return Err(device.recorded(finding.severity(Severity::Warning).help(ALIGN_TO_PAGES)));
        }
        // SAFETY: the caller promises the same.
        let buffer = unsafe { Self::borrowing(device, bytes, options, keeper) }?;
        ordering::watch(&buffer.0);
        let (past_page, length) = (bytes.addr().get() % page_size(), bytes.len());
        if past_page != 0 || !length.is_multiple_of(page_size()) {
            let start = if past_page == 0 { "at a page" } else { "inside a page" };
            let finding = misuse(format!(
                "a no-copy buffer needs whole pages, but is given {length} bytes that start {start}"
            ))
            .note("the CPU's accesses to a page that the buffer shares with other data are not checked for hazards")
            .help(ALIGN_TO_PAGES);
            // On a Mac, `malloc` starts so long a block at a page, so the program may well be right there.
            let may_be_aligned = length >= MIN_PAGE_ALIGNED_BLOCK && length.is_multiple_of(page_size());
            device.add_finding(finding.severity(if may_be_aligned { Severity::Note } else { Severity::Warning }));
        }
        Ok(buffer)
    }

    /// # Safety
    /// As for [`Device::make_buffer_with_bytes_no_copy`](crate::Device::make_buffer_with_bytes_no_copy).
    #[track_caller]
    pub(crate) unsafe fn borrowing(
        device: &Context,
        bytes: NonNull<[u8]>,
        options: impl Into<ResourceOptions>,
        keeper: impl Send + Sync + 'static,
    ) -> Result<Self> {
        let blueprint = Self::blueprint(device, bytes.len(), options.into())?;
        if blueprint.options.storage_mode == StorageMode::Private {
            return Err(device.recorded(misuse("a buffer in the host's memory cannot have private storage")));
        }
        // SAFETY: the caller promises the same.
        let memory = unsafe { Memory::borrowed(bytes.cast(), bytes.len(), Box::new(keeper)) };
        let memory = memory.ok_or_else(|| Error::Usage("the memory of a buffer must be aligned to 8 bytes".into()))?;
        Allocation::of_memory(device, memory, blueprint, None).inspect(Allocation::join_host_memory).map(Self::new)
    }

    #[track_caller]
    pub(crate) fn blueprint(device: &Context, length: usize, options: ResourceOptions) -> Result<Blueprint> {
        if length == 0 {
            let help = "Metal returns nil for it: make it at least one element long";
            return Err(device.recorded(misuse("a buffer cannot have a length of 0").help(help)));
        }
        Ok(Blueprint { length, is_buffer: true, options })
    }

    pub(crate) fn new(allocation: Arc<Allocation>) -> Self {
        let owner = Owner::new(&allocation);
        Self(allocation, owner)
    }

    /// Bytes in it.
    pub fn length(&self) -> usize {
        self.0.length()
    }

    /// What reports call it.
    pub fn label(&self) -> Option<String> {
        self.0.label()
    }

    /// Sets what reports call it.
    pub fn set_label(&self, label: &str) {
        *self.0.label.lock() = Some(label.to_owned());
    }

    /// The value of a pointer to its start, for an argument buffer. A kernel may follow it while it is resident.
    #[track_caller]
    pub fn gpu_address(&self) -> u64 {
        if let Err(error) = self.0.device.require(Feature::ArgumentBuffersTier2, "`gpuAddress`") {
            self.0.device.recorded(error);
        }
        self.0.gpu_address()
    }

    /// A copy of all its whole elements.
    #[track_caller]
    pub fn to_vec<T: Pod>(&self) -> Vec<T> {
        self.copy(0..self.length() - self.length().checked_rem(size_of::<T>()).unwrap_or(self.length()))
    }

    /// A copy of a range of bytes, which must hold whole elements.
    #[track_caller]
    pub fn read<T: Pod>(&self, bytes: Range<usize>) -> Result<Vec<T>> {
        self.check_range(&bytes)?;
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return Err(Error::Usage(format!("bytes {bytes:?} are not whole elements of {} bytes", size_of::<T>())));
        }
        Ok(self.copy(bytes))
    }

    /// Copies `data` in, from `byte_offset` on.
    #[track_caller]
    pub fn write<T: NoUninit>(&self, byte_offset: usize, data: &[T]) -> Result<()> {
        let bytes = byte_offset..byte_offset.saturating_add(size_of_val(data));
        self.check_range(&bytes)?;
        let access = &mut self.0.device.lock_memory();
        self.0.host_access(AccessKind::Write, std::iter::once(bytes.clone()), access);
        self.0.write(bytes, access, |bytes| bytes.copy_from_slice(bytemuck::cast_slice(data)));
        Ok(())
    }

    /// The counterpart of `contents()`: its first byte, for as long as it lives.
    ///
    /// All its bytes count as written from now on. While committed work may be using some, their pages are protected, and
    /// an access to them through the pointer is a `hazard`. That installs a handler for `SIGSEGV`, which passes on every
    /// other fault, and redirects the C library's `read`, `write` and their like.
    #[track_caller]
    pub fn as_ptr(&self) -> Result<NonNull<u8>> {
        if self.storage_mode() == StorageMode::Private {
            let finding =
                misuse(format!("the CPU asks for the contents of {}, whose storage is private", self.0.describe()));
            return Err(self
                .0
                .device
                .recorded(finding.help("copy it to a shared buffer with a blit, or make it shared")));
        }
        if self.0.view.mapping.get().is_none() {
            self.0.expose(&mut self.0.device.lock_memory());
        }
        *self.0.memory.unwritten() = ByteSet::default();
        Ok(ordering::watch(&self.0))
    }

    /// Sends what the CPU wrote in this range of a managed buffer to the GPU's copy.
    #[track_caller]
    pub fn did_modify_range(&self, bytes: Range<usize>) -> Result<()> {
        self.check_range(&bytes)?;
        self.0.check_managed("didModifyRange").map_err(|error| self.0.device.recorded(error))?;
        self.0.did_modify(bytes, &self.0.device.lock_memory());
        Ok(())
    }

    /// Makes all its bytes count as never written, as those of a buffer from a framework's pool are.
    ///
    /// A kernel that uses one of them before something writes it is reported as `uninitialized`.
    pub fn mark_uninitialized(&self) {
        self.0.discard(0..self.length(), &mut self.0.device.lock_memory());
    }

    /// The bytes that count as never written.
    #[doc(hidden)]
    pub fn unwritten(&self) -> ByteSet {
        let _access = self.0.device.lock_memory();
        self.0.memory.unwritten().clone()
    }

    /// Sets them, for memory that outlives the buffers that are made over it.
    #[doc(hidden)]
    pub fn set_unwritten(&self, bytes: ByteSet) {
        let _access = self.0.device.lock_memory();
        *self.0.memory.unwritten() = bytes;
    }

    /// Checks a read that a framework is about to make of the memory that it has lent.
    #[doc(hidden)]
    #[track_caller]
    pub fn announce_read(&self, bytes: Range<usize>) -> Result<()> {
        self.check_range(&bytes)?;
        self.0.host_access(AccessKind::Read, std::iter::once(bytes), &self.0.device.lock_memory());
        Ok(())
    }

    #[track_caller]
    fn copy<T: Pod>(&self, bytes: Range<usize>) -> Vec<T> {
        let access = &self.0.device.lock_memory();
        self.0.host_access(AccessKind::Read, std::iter::once(bytes.clone()), access);
        bytemuck::pod_collect_to_vec(self.0.bytes(bytes, access))
    }

    fn check_range(&self, bytes: &Range<usize>) -> Result<()> {
        if self.0.contains(bytes) {
            return Ok(());
        }
        Err(Error::Usage(format!("bytes {bytes:?} are outside a buffer of {} bytes", self.length())))
    }

    /// Says that these bytes hold elements of a type, in place of what was said before. `None` says nothing.
    ///
    /// An array of plain numbers is often reused for others, so its type is forgotten once anything writes the buffer.
    pub fn set_host_type(&self, host_type: Option<Arc<HostType>>, bytes: Range<usize>) {
        let bytes = bytes.start..bytes.end.min(self.length());
        *self.0.host_type.lock() = host_type.map(|host_type| TypedRange { host_type, bytes });
    }

    /// Says that a framework has made it, at the size that its caller asked for, for the results of the next dispatch.
    #[doc(hidden)]
    pub fn mark_as_output(&self, output: Output) {
        self.0.coverage.lock().output = Some(output);
    }

    /// Says that it holds a framework's array, so that no finding blames its length.
    #[doc(hidden)]
    pub fn mark_as_array(&self) {
        self.0.is_array.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    /// The finding for a shared output that the dispatch wrote in part. It holds if the rest is read unwritten.
    #[doc(hidden)]
    pub fn take_uncovered(&self) -> Option<Finding> {
        self.0.coverage.lock().deferred.take()
    }
}

impl Resource for Buffer {}

impl Backed for Buffer {
    fn contents(&self) -> &Arc<Allocation> {
        &self.0
    }
}
