//! Lets system calls read and write protected pages, and tells a [`Watcher`] of the bytes that they move.
//!
//! The kernel does not fault on a protected page, but fails the call. So the C library's functions for these calls are
//! redirected at their first instruction. Unlike a symbol that takes their name, that also catches the library's calls
//! of itself, as from `fwrite`, and works in a process that loads assay late.
//!
//! `free` is redirected too, since whether it touches the block that it is given depends on the block's neighbours.

use std::ffi::{CStr, c_int, c_long};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use libc::{iovec, msghdr, sigset_t};

use self::Effect::Pointers;
use self::Pointee::{Counted, Small};
use crate::Access::{self, Read, Write};
use crate::arch::redirect;
use crate::c_library::{self, functions, keeping_errno};
use crate::memory::{is_readable, page_size, pages_of};

/// Protects pages, and wants to know what is done to them.
///
/// Its functions are called from signal handlers and from inside the allocator. For memory that it does not watch they
/// must take no lock and allocate nothing.
pub trait Watcher {
    /// Keeps pages open for as long as it lives.
    type Pin;

    /// Opens the pages of these bytes. `None` if they are not watched.
    fn pin(bytes: &Range<usize>) -> Option<Self::Pin>;
    /// A call has read or written these bytes, whose pages are pinned.
    fn touched(access: Access, bytes: Range<usize>);
    /// These bytes are about to be unmapped.
    fn unmapping(bytes: Range<usize>);
    /// Whether [`Watcher::freeing`] is to be called.
    fn wants_frees() -> bool;
    /// The allocator is about to get this block back.
    fn freeing(block: Range<usize>);
}

/// The signature that stands for each function, as all their arguments are integers. Cancelling a thread unwinds through it.
type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize, usize) -> isize;
type Arguments = [usize; 7];

/// What a function does with memory. The kinds say what happens to the memory, so `write` reads.
#[derive(Clone, Copy)]
enum Effect {
    /// Its second and third arguments are a pointer and a length. It gives how many bytes it has moved.
    Bytes(Access),
    /// Its second and third arguments are an array of `iovec`.
    Vectors(Access),
    /// Its second argument is a `msghdr`.
    Message(Access),
    /// Its arguments point to these.
    Pointers(&'static [Pointee]),
    /// It needs the pages that its first two arguments name open, but touches no byte.
    Locks,
    /// It unmaps the pages that its first two arguments name.
    Unmaps,
    /// Its first argument is a block of the allocator, which it frees or may move.
    Frees,
    /// It is `syscall`, whose first argument is the number of another.
    ByNumber,
    /// It is `pthread_sigmask`.
    BlocksSignals,
}

/// What the argument at a place points to, and what the call does to that.
#[derive(Clone, Copy)]
enum Pointee {
    /// A path or a structure, which is shorter than a page. It is judged by its first byte.
    Small(usize, Access),
    /// As many bytes as the argument at the second place says.
    Counted(usize, usize, Access),
}

impl Pointee {
    /// What is done, the bytes that are sure to be touched, and those that may be.
    fn of(self, arguments: &Arguments) -> (Access, Range<usize>, Range<usize>) {
        match self {
            Small(place, access) => (access, range(arguments[place], 1), range(arguments[place], page_size())),
            Counted(place, length, access) => {
                let bytes = range(arguments[place], arguments[length]);
                (access, bytes.clone(), bytes)
            }
        }
    }
}

fn range(start: usize, length: usize) -> Range<usize> {
    start..start.saturating_add(length)
}

macro_rules! functions {
    ($($($name:ident $(= $number:ident)?),+ => $effect:expr;)*) => {
        /// The functions that are redirected, each with the number of its system call and its effect.
        const FUNCTIONS: &[(&str, &[c_long], Effect)] =
            &[$($((concat!(stringify!($name), "\0"), &[$(libc::$number)?], $effect),)+)*];

        /// What replaces each of the functions.
        fn replacements<W: Watcher>() -> [Function; FUNCTIONS.len()] {
            #[expect(non_camel_case_types, reason = "they are the C library's names")]
            enum Place { $($($name,)+)* }
            [$($(replacement::<W, { Place::$name as usize }>,)+)*]
        }
    };
}

functions! {
    read = SYS_read, __read_nocancel, pread64 = SYS_pread64, recv, recvfrom = SYS_recvfrom => Effect::Bytes(Write);
    write = SYS_write, __write_nocancel, pwrite64 = SYS_pwrite64, send, sendto = SYS_sendto => Effect::Bytes(Read);
    readv = SYS_readv, preadv64 = SYS_preadv, preadv64v2 = SYS_preadv2 => Effect::Vectors(Write);
    writev = SYS_writev, pwritev64 = SYS_pwritev, pwritev64v2 = SYS_pwritev2 => Effect::Vectors(Read);
    recvmsg = SYS_recvmsg => Effect::Message(Write);
    sendmsg = SYS_sendmsg => Effect::Message(Read);
    readlink => Pointers(&[Small(0, Read), Counted(1, 2, Write)]);
    readlinkat => Pointers(&[Small(1, Read), Counted(2, 3, Write)]);
    getrandom = SYS_getrandom, getentropy, arc4random_buf, getcwd => Pointers(&[Counted(0, 1, Write)]);
    getxattr, fgetxattr => Pointers(&[Small(0, Read), Small(1, Read), Counted(2, 3, Write)]);
    setxattr, fsetxattr => Pointers(&[Small(0, Read), Small(1, Read), Counted(2, 3, Read)]);
    listxattr, flistxattr => Pointers(&[Small(0, Read), Counted(1, 2, Write)]);
    msgsnd => Pointers(&[Small(1, Read), Counted(1, 2, Read)]);
    msgrcv => Pointers(&[Small(1, Write), Counted(1, 2, Write)]);
    open64, creat64, access, chdir, chmod, chown, lchown, mkdir, rmdir, unlink, truncate64, removexattr
        => Pointers(&[Small(0, Read)]);
    openat64 = SYS_openat, faccessat, fchmodat, fchownat, mkdirat, mknodat, unlinkat, bind, connect, setrlimit64
        => Pointers(&[Small(1, Read)]);
    link, symlink, rename, utimes => Pointers(&[Small(0, Read), Small(1, Read)]);
    linkat, renameat => Pointers(&[Small(1, Read), Small(3, Read)]);
    symlinkat => Pointers(&[Small(0, Read), Small(2, Read)]);
    utimensat => Pointers(&[Small(1, Read), Small(2, Read)]);
    stat64, lstat64, statfs64 => Pointers(&[Small(0, Read), Small(1, Write)]);
    fstatat64 => Pointers(&[Small(1, Read), Small(2, Write)]);
    fstat64 = SYS_fstat, fstatfs64, getrusage, getrlimit64, getitimer, getgroups => Pointers(&[Small(1, Write)]);
    pipe, poll, uname, times => Pointers(&[Small(0, Write)]);
    accept, getsockname, getpeername => Pointers(&[Small(1, Write), Small(2, Write)]);
    getsockopt => Pointers(&[Small(3, Write), Small(4, Write)]);
    setsockopt => Pointers(&[Small(3, Read)]);
    socketpair => Pointers(&[Small(3, Write)]);
    select => Pointers(&[Small(1, Write), Small(2, Write), Small(3, Write), Small(4, Read)]);
    wait4 => Pointers(&[Small(1, Write), Small(3, Write)]);
    ioctl, fcntl64, waitid => Pointers(&[Small(2, Write)]);
    setitimer => Pointers(&[Small(1, Read), Small(2, Write)]);
    clock_nanosleep => Pointers(&[Small(2, Read), Small(3, Write)]);
    mlock = SYS_mlock => Effect::Locks;
    munmap => Effect::Unmaps;
    syscall => Effect::ByNumber;
    pthread_sigmask => Effect::BlocksSignals;
    free, realloc => Effect::Frees;
}

/// For each function, an address that does what it did.
static ORIGINALS: [AtomicUsize; FUNCTIONS.len()] = [const { AtomicUsize::new(0) }; _];

/// Redirects the functions for the process's one watcher. Gives whether that has worked for all of them.
///
/// It must come before a page is protected, and should come before the process has other threads.
pub fn intercept<W: Watcher>() -> bool {
    static ARE_REDIRECTED: OnceLock<bool> = OnceLock::new();
    *ARE_REDIRECTED.get_or_init(|| {
        functions();
        FUNCTIONS.iter().zip(&ORIGINALS).zip(replacements::<W>()).all(|((&(name, ..), original), replacement)| {
            let keep = |address| original.store(address, Ordering::SeqCst);
            // SAFETY: the replacement hands on all arguments and the result, and no such function starts with a loop.
            let redirect = |function| unsafe { redirect(function, replacement as usize, keep) }.is_some();
            CStr::from_bytes_with_nul(name.as_bytes()).ok().and_then(c_library::function).is_none_or(redirect)
        })
    })
}

unsafe extern "C-unwind" fn replacement<W: Watcher, const PLACE: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
) -> isize {
    // SAFETY: the address was stored before the function was redirected, and is given what the function was.
    let original = |[a, b, c, d, e, f, g]: Arguments| unsafe {
        std::mem::transmute::<usize, Function>(ORIGINALS[PLACE].load(Ordering::Acquire))(a, b, c, d, e, f, g)
    };
    let arguments = [a, b, c, d, e, f, g];
    match FUNCTIONS[PLACE].2 {
        // A fault ends the process if its thread has blocked the signal, so blocking it does a program no good.
        Effect::BlocksSignals if b != 0 && a as c_int != libc::SIG_UNBLOCK => {
            // SAFETY: the function itself reads the set.
            let mut signals = unsafe { *(b as *const sigset_t) };
            // SAFETY: the set is ours.
            unsafe { libc::sigdelset(&mut signals, libc::SIGSEGV) };
            original([a, &raw const signals as usize, c, d, e, f, g])
        }
        Effect::Frees => {
            // SAFETY: the function itself takes it for a block.
            if let Some(block) = W::wants_frees().then(|| unsafe { functions().block_at(a) }).flatten() {
                keeping_errno(|| W::freeing(block));
            }
            original(arguments)
        }
        Effect::ByNumber if a as c_long == libc::SYS_futex => original(arguments),
        Effect::ByNumber => match FUNCTIONS.iter().find(|(_, numbers, ..)| numbers.contains(&(a as c_long))) {
            Some(&(_, _, effect)) => call::<W>(effect, [b, c, d, e, f, g, 0], || original(arguments)),
            None => original(arguments),
        },
        effect => call::<W>(effect, arguments, || original(arguments)),
    }
}

/// A call on memory that is not watched takes no lock and allocates nothing, as a signal handler may be making it.
fn call<W: Watcher>(effect: Effect, arguments: Arguments, original: impl FnOnce() -> isize) -> isize {
    let [a, b, c, ..] = arguments;
    let mut watched = Watched::<W> { parts: Vec::new(), length: 0, pins: Vec::new() };
    keeping_errno(|| match effect {
        Effect::Bytes(_) => watched.add(range(b, c)),
        Effect::Vectors(_) => watched.add_vectors(b, c as c_int as usize),
        Effect::Message(_) => {
            if let Some(message) = watched.read::<msghdr>(b, 1).and_then(|mut messages| messages.next()) {
                watched.add_vectors(message.msg_iov as usize, message.msg_iovlen);
            }
        }
        Effect::Locks => watched.add(range(a, b)),
        Pointers(pointees) => watched.pins.extend(pointees.iter().filter_map(|it| W::pin(&it.of(&arguments).2))),
        Effect::Unmaps => W::unmapping(range(a, b)),
        Effect::Frees | Effect::ByNumber | Effect::BlocksSignals => {}
    });
    let result = original();
    keeping_errno(|| {
        match effect {
            Effect::Bytes(kind) | Effect::Vectors(kind) | Effect::Message(kind) => {
                watched.report(kind, result.try_into().unwrap_or(0));
            }
            Pointers(pointees) if !watched.pins.is_empty() => {
                pointees.iter().map(|it| it.of(&arguments)).for_each(|(access, bytes, _)| W::touched(access, bytes));
            }
            _ => {}
        }
        drop(watched);
    });
    result
}

/// The parts of a call's memory that are watched. Their pages are open for as long as this lives.
struct Watched<W: Watcher> {
    /// Ranges of addresses, each with how many of the call's bytes come before it.
    parts: Vec<(usize, Range<usize>)>,
    length: usize,
    pins: Vec<W::Pin>,
}

impl<W: Watcher> Watched<W> {
    fn add(&mut self, bytes: Range<usize>) {
        if let Some(pin) = W::pin(&bytes) {
            self.pins.push(pin);
            self.parts.push((self.length, bytes.clone()));
        }
        self.length = self.length.saturating_add(bytes.len());
    }

    fn add_vectors(&mut self, array: usize, count: usize) {
        let vectors = (count <= libc::UIO_MAXIOV as usize).then(|| self.read::<iovec>(array, count));
        for iovec { iov_base, iov_len } in vectors.flatten().into_iter().flatten() {
            self.add(iov_base as usize..(iov_base as usize).saturating_add(iov_len));
        }
    }

    /// An array of plain data that the call reads. `None` for a wild pointer, on which the call must fail and not crash.
    fn read<T>(&mut self, address: usize, count: usize) -> Option<impl Iterator<Item = T> + use<T, W>> {
        let bytes = address..address.checked_add(count * size_of::<T>())?;
        self.pins.extend(W::pin(&bytes));
        let is_mapped = pages_of(&bytes).step_by(page_size()).all(is_readable) && address >= page_size();
        // SAFETY: the pages can be read, and any bytes are a value of the type.
        is_mapped.then(|| (0..count).map(move |index| unsafe { (address as *const T).add(index).read_unaligned() }))
    }

    /// Reports the first `count` bytes of the call.
    fn report(&self, kind: Access, count: usize) {
        for (before, bytes) in &self.parts {
            W::touched(kind, bytes.start..bytes.start + bytes.len().min(count.saturating_sub(*before)));
        }
    }
}
