//! Arrays, and what all collections share: `for … in` and enumerators.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};

use super::{NOT_FOUND, NSComparisonResult, NSObject, NSRange, ObjectType, description_of, index_within, unwrapped};
use crate::bridge::*;
use crate::runtime::{Raw, Sel, send};

/// The items of a collection, and a count of their changes.
#[derive(Default)]
pub struct Items<T> {
    items: Mutex<T>,
    changes: AtomicUsize,
}

#[repr(C)]
struct EnumerationState {
    next: usize,
    items: *mut Raw,
    changes: *mut usize,
}

/// The state of a `for … in` loop.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Enumeration(*mut EnumerationState);

/// The loop's room for the next few items.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Batch(*mut Raw);

plain! {
    Enumeration = "NSFastEnumerationState *", "^{?=Q^@^Q[5Q]}";
    Batch = "id __unsafe_unretained *", "^@";
}

impl<T: Clone> Items<T> {
    pub fn new(items: T) -> Self {
        Self { items: Mutex::new(items), changes: AtomicUsize::new(0) }
    }

    pub fn read(&self) -> MutexGuard<'_, T> {
        self.items.lock()
    }

    /// For work that runs the program's code, which may use the collection too.
    pub fn snapshot(&self) -> T {
        self.read().clone()
    }

    /// `change` should return what it removes, so that this is released outside the lock.
    pub fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        self.changes.fetch_add(1, Relaxed);
        change(&mut self.items.lock())
    }

    /// Fills a loop's next batch, and gives its length.
    pub fn enumerate(
        &self,
        state: Enumeration,
        batch: Batch,
        room: usize,
        item: impl Fn(&T, usize) -> Option<&AnyId>,
    ) -> usize {
        // SAFETY: the loop passes its own state, and room for this many. The collection keeps the items alive.
        let (state, batch) = unsafe { (&mut *state.0, std::slice::from_raw_parts_mut(batch.0, room)) };
        let items = self.read();
        let next = (state.next..).map_while(|index| item(&items, index));
        let count = batch.iter_mut().zip(next).map(|(place, item)| *place = item.as_raw()).count();
        *state =
            EnumerationState { next: state.next + count, items: batch.as_mut_ptr(), changes: self.changes.as_ptr() };
        count
    }
}

impl Batch {
    fn fill(self, items: &[AnyId]) {
        for (index, item) in items.iter().enumerate() {
            // SAFETY: the program promises room for all items. The collection keeps them alive.
            unsafe { self.0.add(index).write(item.as_raw()) };
        }
    }
}

/// Calls a block for each item, until it sets its `stop` parameter.
pub fn until_stopped<T>(items: impl IntoIterator<Item = T>, visit: impl Fn(T, Out<bool>) -> Result<()>) -> Result<()> {
    let stop = Cell::new(0);
    items.into_iter().take_while(|_| stop.get() == 0).try_for_each(|item| visit(item, Out::to(&stop)))
}

/// As collections describe themselves: a line each.
pub fn listed(lines: impl IntoIterator<Item = String>, separator: &str) -> String {
    let lines: Vec<_> = lines.into_iter().map(|line| format!("\n    {line}")).collect();
    lines.join(separator) + "\n"
}

#[derive(Default)]
pub struct NSArray(Items<Vec<AnyId>>);

impl FromIterator<AnyId> for NSArray {
    fn from_iter<I: IntoIterator<Item = AnyId>>(items: I) -> Self {
        Self(Items::new(items.into_iter().collect()))
    }
}

impl<T: CType<Raw = Raw>> CType for Vec<T> {
    type Raw = Raw;
    fn c_type() -> String {
        format!("NSArray<{}> *", T::c_type())
    }
    fn encoding() -> String {
        "@".into()
    }
}

impl<T: Argument<Raw = Raw>> Argument for Vec<T> {
    unsafe fn from_raw(raw: Raw) -> Result<Self> {
        // SAFETY: the caller promises an array, which holds live objects.
        unsafe { Id::<NSArray>::from_raw(raw)?.0.snapshot().iter().map(|item| T::from_raw(item.as_raw())).collect() }
    }
}

impl<T: Returned<Raw = Raw>> Returned for Vec<T> {
    fn into_raw(self, is_owned: bool) -> Result<Raw> {
        // SAFETY: each is an object that was asked for as owned.
        let items =
            self.into_iter().filter_map(|item| item.into_raw(true).map(|raw| unsafe { AnyId::adopt(raw) }).transpose());
        items.collect::<Result<NSArray>>()?.into_raw(is_owned)
    }
}

type Comparator = Block<(AnyId, AnyId), NSComparisonResult>;

impl NSArray {
    fn at(&self, index: usize) -> Result<ObjectType> {
        let items = self.0.read();
        Ok(ObjectType(items[index_within(index, items.len())?].clone()))
    }

    fn find(&self, wanted: Option<ObjectType>) -> Option<usize> {
        let wanted = wanted?.0;
        self.0.snapshot().iter().position(|item| *item == wanted)
    }

    fn replace(&self, range: NSRange, new: Option<ObjectType>) -> Result<()> {
        let replace =
            |items: &mut Vec<_>| Ok(items.splice(range.within(items.len())?, new.map(|new| new.0)).collect::<Vec<_>>());
        self.0.change(replace).map(drop)
    }

    /// By insertion, as the standard sort may panic on an order that is not total.
    fn sorted(&self, compare: impl Fn(&AnyId, &AnyId) -> NSComparisonResult) -> Vec<AnyId> {
        self.0.snapshot().into_iter().fold(Vec::new(), |mut sorted, item| {
            sorted.insert(sorted.partition_point(|earlier| compare(earlier, &item).0 <= 0), item);
            sorted
        })
    }

    fn sorted_by(&self, comparator: &Comparator) -> Vec<AnyId> {
        self.sorted(|one, other| comparator.call(one.clone(), other.clone()).unwrap_or_default())
    }

    fn equals(&self, other: Option<AnyId>) -> bool {
        other.and_then(|other| other.cast::<Self>()).is_some_and(|other| other.0.snapshot() == self.0.snapshot())
    }
}

pub(super) fn wrapped(items: impl IntoIterator<Item = AnyId>) -> Vec<ObjectType> {
    items.into_iter().map(ObjectType).collect()
}

#[class(NSArray: NSObject, default, "<__covariant ObjectType> : NSObject <NSCopying, NSMutableCopying, NSFastEnumeration>")]
impl NSArray {
    #[init(array)]
    fn init() -> Result<Self> {
        Ok(Self::default())
    }
    #[init(arrayWithObject)]
    fn initWithObject(object: ObjectType) -> Result<Self> {
        Ok([object.0].into_iter().collect())
    }
    #[init(arrayWithObjects)]
    fn initWithObjects(first: Option<AnyId>, rest: Rest) -> Result<Self> {
        Ok(rest.0.objects(first).into_iter().collect())
    }
    #[init(arrayWithObjects)]
    fn initWithObjects(objects: In<AnyId>, count: usize) -> Result<Self> {
        Ok(objects.take(count)?.into_iter().collect())
    }
    #[init(arrayWithArray)]
    fn initWithArray(other: Option<Vec<ObjectType>>) -> Result<Self> {
        Ok(unwrapped(other.unwrap_or_default()).collect())
    }

    fn count(&self) -> usize {
        self.0.read().len()
    }
    fn objectAtIndex(&self, index: usize) -> Result<ObjectType> {
        self.at(index)
    }
    fn objectAtIndexedSubscript(&self, index: usize) -> Result<ObjectType> {
        self.at(index)
    }
    fn firstObject(&self) -> Option<ObjectType> {
        self.0.read().first().cloned().map(ObjectType)
    }
    fn lastObject(&self) -> Option<ObjectType> {
        self.0.read().last().cloned().map(ObjectType)
    }
    fn containsObject(&self, object: Option<ObjectType>) -> bool {
        self.find(object).is_some()
    }
    fn indexOfObject(&self, object: Option<ObjectType>) -> usize {
        self.find(object).unwrap_or(NOT_FOUND)
    }
    fn arrayByAddingObject(&self, object: ObjectType) -> Vec<ObjectType> {
        wrapped(self.0.snapshot().into_iter().chain([object.0]))
    }
    fn arrayByAddingObjectsFromArray(&self, more: Vec<ObjectType>) -> Vec<ObjectType> {
        wrapped(self.0.snapshot().into_iter().chain(unwrapped(more)))
    }
    fn subarrayWithRange(&self, range: NSRange) -> Result<Vec<ObjectType>> {
        let items = self.0.read();
        Ok(wrapped(items[range.within(items.len())?].to_vec()))
    }
    fn sortedArrayUsingComparator(&self, comparator: Comparator) -> Vec<ObjectType> {
        wrapped(self.sorted_by(&comparator))
    }
    fn sortedArrayUsingSelector(&self, comparison: Sel) -> Vec<ObjectType> {
        // SAFETY: the program promises a method that compares.
        wrapped(
            self.sorted(|one, other| unsafe {
                send!(one.as_raw(), comparison, other.as_raw() => Raw; NSComparisonResult)
            }),
        )
    }
    fn componentsJoinedByString(&self, separator: String) -> String {
        self.0.snapshot().iter().map(Some).map(description_of).collect::<Vec<_>>().join(&separator)
    }
    fn objectEnumerator(&self) -> NSEnumerator {
        NSEnumerator::new(self.0.snapshot())
    }
    fn reverseObjectEnumerator(&self) -> NSEnumerator {
        NSEnumerator::new(self.0.snapshot().into_iter().rev())
    }
    fn enumerateObjectsUsingBlock(&self, block: Block<(ObjectType, usize, Out<bool>)>) -> Result<()> {
        until_stopped(self.0.snapshot().into_iter().enumerate(), |(index, item), stop| {
            block.call(ObjectType(item), index, stop)
        })
    }
    fn countByEnumeratingWithState(&self, state: Enumeration, objects: Batch, count: usize) -> usize {
        self.0.enumerate(state, objects, count, |items, index| items.get(index))
    }
    fn getObjects(&self, objects: Batch) {
        objects.fill(&self.0.read())
    }
    fn copyWithZone(&self, _zone: Zone) -> AnyId {
        Id::<NSArray>::new(Self(Items::new(self.0.snapshot()))).any()
    }
    fn mutableCopyWithZone(&self, _zone: Zone) -> AnyId {
        Id::<NSMutableArray>::new(Self(Items::new(self.0.snapshot()))).any()
    }
    fn hash(&self) -> usize {
        self.0.read().len()
    }
    fn isEqual(&self, other: Option<AnyId>) -> bool {
        self.equals(other)
    }
    fn isEqualToArray(&self, other: Option<AnyId>) -> bool {
        self.equals(other)
    }
    fn description(&self) -> String {
        format!("({})", listed(self.0.snapshot().iter().map(Some).map(description_of), ","))
    }
}

#[class(NSMutableArray: NSArray, default, "<ObjectType> : NSArray<ObjectType>")]
impl NSArray {
    #[init(arrayWithCapacity)]
    fn initWithCapacity(_capacity: usize) -> Result<Self> {
        Ok(Self::default())
    }
    fn addObject(&self, object: ObjectType) {
        self.0.change(|items| items.push(object.0))
    }
    fn addObjectsFromArray(&self, more: Option<Vec<ObjectType>>) {
        self.0.change(|items| items.extend(unwrapped(more.unwrap_or_default())))
    }
    fn insertObject(&self, object: ObjectType, atIndex: usize) -> Result<()> {
        self.replace(NSRange { location: atIndex, length: 0 }, Some(object))
    }
    fn replaceObjectAtIndex(&self, index: usize, withObject: ObjectType) -> Result<()> {
        self.replace(NSRange { location: index, length: 1 }, Some(withObject))
    }
    fn setObject(&self, object: ObjectType, atIndexedSubscript: usize) -> Result<()> {
        let length = usize::from(atIndexedSubscript != self.0.read().len());
        self.replace(NSRange { location: atIndexedSubscript, length }, Some(object))
    }
    fn removeObjectAtIndex(&self, index: usize) -> Result<()> {
        self.replace(NSRange { location: index, length: 1 }, None)
    }
    fn removeObjectsInRange(&self, range: NSRange) -> Result<()> {
        self.replace(range, None)
    }
    fn removeLastObject(&self) {
        self.0.change(Vec::pop);
    }
    fn removeAllObjects(&self) {
        self.0.change(std::mem::take);
    }
    fn removeObject(&self, object: Option<AnyId>) {
        self.0.change(|items| items.extract_if(.., |item| Some(&*item) == object.as_ref()).collect::<Vec<_>>());
    }
    fn sortUsingComparator(&self, comparator: Comparator) {
        let sorted = self.sorted_by(&comparator);
        self.0.change(|items| *items = sorted);
    }
}

pub struct NSEnumerator {
    items: Items<Vec<AnyId>>,
    next: AtomicUsize,
}

impl NSEnumerator {
    pub fn new(items: impl IntoIterator<Item = AnyId>) -> Self {
        Self { items: Items::new(items.into_iter().collect()), next: AtomicUsize::new(0) }
    }
}

#[class(NSEnumerator: NSObject, "<ObjectType> : NSObject <NSFastEnumeration>")]
impl NSEnumerator {
    fn nextObject(&self) -> Option<ObjectType> {
        self.items.read().get(self.next.fetch_add(1, Relaxed)).cloned().map(ObjectType)
    }
    fn allObjects(&self) -> Vec<ObjectType> {
        wrapped(self.items.snapshot().into_iter().skip(self.next.swap(NOT_FOUND, Relaxed)))
    }
    fn countByEnumeratingWithState(&self, state: Enumeration, objects: Batch, count: usize) -> usize {
        self.items.enumerate(state, objects, count, |items, index| items.get(index + self.next.load(Relaxed)))
    }
}
