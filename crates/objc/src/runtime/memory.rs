//! Making and freeing objects: counts, autorelease pools, weak references, and what ARC and properties call.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicPtr};

use parking_lot::Mutex;

use super::blocks::{self, _Block_copy, _Block_release};
use super::{Class, Origin, Raw, selector, send};
use crate::bridge::{AnyId, Described};

/// The count during `dealloc`, which may retain and release the object without ending it again.
const DYING: isize = isize::MIN / 2;

/// What lies in front of an object's `isa`.
#[repr(C, align(16))]
#[derive(Default)]
pub struct Head {
    pub count: AtomicIsize,
    /// The Rust value, if the object is an instance of one of the library's classes.
    pub state: OnceLock<Box<dyn Any + Send + Sync>>,
    /// Associated objects, by key.
    pub attached: Mutex<Vec<(usize, AnyId)>>,
    has_weak: AtomicBool,
}

/// Pairs of an object and a variable that refers to it weakly.
static WEAK: Mutex<BTreeSet<(usize, usize)>> = Mutex::new(BTreeSet::new());

thread_local! {
    // It has no destructor, as C++ static destructors open pools after the thread's locals are gone.
    static POOL: RefCell<ManuallyDrop<Vec<Raw>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// An immortal object at a symbol's own address. Nothing can lie in front of that, so its head is elsewhere.
#[repr(C)]
pub struct StaticObject {
    isa: AtomicPtr<Class>,
    head: OnceLock<Head>,
}

/// The only such object.
static STATIC: OnceLock<&StaticObject> = OnceLock::new();

impl StaticObject {
    pub const fn new() -> Self {
        Self { isa: AtomicPtr::new(ptr::null_mut()), head: OnceLock::new() }
    }

    pub fn define<T: Described>(&'static self, state: T::State) {
        let state = OnceLock::from(Box::new(state) as Box<dyn Any + Send + Sync>);
        self.head.get_or_init(|| Head { count: (isize::MAX / 2).into(), state, ..Head::default() });
        self.isa.store(ptr::from_ref(T::spec().class).cast_mut(), Relaxed);
        STATIC.get_or_init(|| self);
    }

    pub fn object(&self) -> Raw {
        ptr::from_ref(self).cast_mut().cast()
    }
}

/// `None` for nil, and for classes, protocols, literals and blocks.
pub unsafe fn head<'a>(object: Raw) -> Option<&'a Head> {
    if let Some(known) = STATIC.get().filter(|known| known.object() == object) {
        return known.head.get();
    }
    let class = object.as_ref()?.isa?;
    (!class.is_metaclass() && class.origin() != Origin::Literal).then(|| &*object.cast::<Head>().sub(1))
}

#[unsafe(no_mangle)]
pub extern "C" fn class_createInstance(class: &'static Class, extra_bytes: usize) -> Raw {
    // SAFETY: the block has room for the head and the instance, and `calloc` aligns it to 16.
    unsafe {
        let head = libc::calloc(1, size_of::<Head>() + class.size() + extra_bytes).cast::<Head>();
        assert!(!head.is_null(), "out of memory");
        head.write(Head { count: 1.into(), ..Head::default() });
        let object: Raw = head.add(1).cast();
        (*object).isa = Some(class);
        object
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn object_dispose(object: Raw) -> Raw {
    if let Some(head) = head(object) {
        let classes = (*object).isa.into_iter().flat_map(Class::ancestors);
        for class in classes.take_while(|class| class.origin() == Origin::Program) {
            class.own_method(selector!(c".cxx_destruct")).inspect(|destructor| destructor.call(object));
        }
        if head.has_weak.load(Relaxed) {
            let (address, mut weak) = (object as usize, WEAK.lock());
            for pair in weak.range((address, 0)..(address + 1, 0)).copied().collect::<Vec<_>>() {
                weak.remove(&pair);
                (pair.1 as *mut Raw).write(ptr::null_mut());
            }
        }
        let head = object.cast::<Head>().sub(1);
        head.drop_in_place();
        libc::free(head.cast());
    }
    ptr::null_mut()
}

/// A new instance, with its C++ members constructed.
pub fn allocate(class: &'static Class) -> Raw {
    let object = class_createInstance(class, 0);
    let own: Vec<_> = class.ancestors().take_while(|class| class.origin() == Origin::Program).collect();
    for constructor in own.iter().rev().filter_map(|class| class.own_method(selector!(c".cxx_construct"))) {
        // SAFETY: it takes only the object, and its result may be ignored.
        unsafe { constructor.call(object) };
    }
    object
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn objc_retain(object: Raw) -> Raw {
    if let Some(head) = head(object) {
        head.count.fetch_add(1, Relaxed);
    } else if blocks::is_on_heap(object) {
        _Block_copy(object.cast());
    }
    object
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn objc_release(object: Raw) {
    if let Some(head) = head(object) {
        if head.count.fetch_sub(1, AcqRel) == 1 {
            head.count.store(DYING, Relaxed);
            send!(object, selector!(c"dealloc"); ());
        }
    } else if blocks::is_on_heap(object) {
        _Block_release(object.cast());
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn objc_autorelease(object: Raw) -> Raw {
    if !object.is_null() {
        POOL.with_borrow_mut(|pool| pool.push(object));
    }
    object
}

#[unsafe(no_mangle)]
pub extern "C" fn objc_autoreleasePoolPush() -> usize {
    POOL.with_borrow(|pool| pool.len() + 1)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn objc_autoreleasePoolPop(token: usize) {
    while let Some(object) = POOL.with_borrow_mut(|pool| if pool.len() >= token { pool.pop() } else { None }) {
        // SAFETY: the pool owned this reference.
        unsafe { objc_release(object) };
    }
}

/// Runs the program's code on a thread of the library's.
pub fn with_pool(work: impl FnOnce()) {
    let token = objc_autoreleasePoolPush();
    work();
    objc_autoreleasePoolPop(token);
}

/// Functions of one object, which ARC calls in the place of messages.
macro_rules! shortcuts {
    ($($name:ident($object:ident) $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($object: Raw) -> Raw {
            $body
        }
    )*};
}

shortcuts! {
    objc_alloc(class) send!(class, selector!(c"alloc"); Raw);
    objc_allocWithZone(class) send!(class, selector!(c"allocWithZone:"), 0 => usize; Raw);
    objc_alloc_init(class) send!(objc_alloc(class), selector!(c"init"); Raw);
    objc_opt_new(class) send!(class, selector!(c"new"); Raw);
    objc_opt_self(object) send!(object, selector!(c"self"); Raw);
    objc_opt_class(object) send!(object, selector!(c"class"); Raw);
    objc_autoreleaseReturnValue(object) objc_autorelease(object);
    objc_retainAutorelease(object) objc_autorelease(objc_retain(object));
    objc_retainAutoreleaseReturnValue(object) objc_retainAutorelease(object);
    objc_retainAutoreleasedReturnValue(object) objc_retain(object);
    objc_unsafeClaimAutoreleasedReturnValue(object) object;
    objc_retainBlock(block) _Block_copy(block.cast()).cast();
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_storeStrong(variable: *mut Raw, object: Raw) {
    objc_release(variable.replace(objc_retain(object)));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_initWeak(variable: *mut Raw, object: Raw) -> Raw {
    variable.write(ptr::null_mut());
    objc_storeWeak(variable, object)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_storeWeak(variable: *mut Raw, object: Raw) -> Raw {
    let mut weak = WEAK.lock();
    weak.remove(&(variable.replace(object) as usize, variable as usize));
    if let Some(head) = head(object) {
        head.has_weak.store(true, Relaxed);
        weak.insert((object as usize, variable as usize));
    }
    object
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_destroyWeak(variable: *mut Raw) {
    objc_storeWeak(variable, ptr::null_mut());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_loadWeakRetained(variable: *mut Raw) -> Raw {
    let _weak = WEAK.lock();
    let Some(head) = head(*variable) else { return objc_retain(*variable) };
    let retained = head.count.fetch_update(Relaxed, Relaxed, |count| (count > 0).then_some(count + 1));
    if retained.is_ok() { *variable } else { ptr::null_mut() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_loadWeak(variable: *mut Raw) -> Raw {
    objc_autorelease(objc_loadWeakRetained(variable))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_copyWeak(to: *mut Raw, from: *mut Raw) {
    objc_release(objc_initWeak(to, objc_loadWeakRetained(from)));
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_moveWeak(to: *mut Raw, from: *mut Raw) {
    objc_copyWeak(to, from);
    objc_destroyWeak(from);
}

/// Makes every synthesised property atomic.
static PROPERTIES: Mutex<()> = Mutex::new(());

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_getProperty(object: Raw, _: usize, offset: isize) -> Raw {
    let _atomic = PROPERTIES.lock();
    objc_autorelease(objc_retain(*object.byte_offset(offset).cast()))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_setProperty(object: Raw, _: usize, offset: isize, value: Raw, _: i8, copies: i8) {
    let value = if copies == 0 { objc_retain(value) } else { send!(value, selector!(c"copy"); Raw) };
    let atomic = PROPERTIES.lock();
    let old = object.byte_offset(offset).cast::<Raw>().replace(value);
    drop(atomic);
    objc_release(old);
}

macro_rules! setters {
    ($($name:ident $copies:literal,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(object: Raw, selector: usize, value: Raw, offset: isize) {
            objc_setProperty(object, selector, offset, value, 1, $copies);
        }
    )*};
}

setters! {
    objc_setProperty_atomic 0,
    objc_setProperty_nonatomic 0,
    objc_setProperty_atomic_copy 1,
    objc_setProperty_nonatomic_copy 1,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_copyStruct(to: *mut u8, from: *const u8, size: usize) {
    let _atomic = PROPERTIES.lock();
    from.copy_to(to, size);
}
