//! Boxed numbers and values.

use std::cmp::Ordering;
use std::ffi::c_void;

use super::{NSComparisonResult, NSObject, NSRange};
use crate::bridge::*;

pub struct NSValue(NSRange);

#[class(NSValue: NSObject, " : NSObject <NSCopying>")]
impl NSValue {
    fn valueWithRange(range: NSRange) -> Self {
        Self(range)
    }
    fn valueWithPointer(pointer: Bytes) -> Self {
        Self(NSRange { location: pointer.address() as usize, length: 0 })
    }
    fn rangeValue(&self) -> NSRange {
        self.0
    }
    fn pointerValue(&self) -> *mut c_void {
        self.0.location as *mut c_void
    }
    fn copyWithZone(this: AnyId, _zone: Zone) -> AnyId {
        this
    }
    fn hash(&self) -> usize {
        self.0.location
    }
    fn isEqual(&self, other: Option<AnyId>) -> bool {
        other.is_some_and(|other| other.state::<Self>().is_some_and(|other| other.0.range() == self.0.range()))
    }
}

#[derive(Clone, Copy)]
pub enum NSNumber {
    Integer(i128),
    Float(f32),
    Double(f64),
}

impl NSNumber {
    pub fn integer(self) -> i128 {
        if let Self::Integer(value) = self { value } else { self.real() as i128 }
    }

    pub fn real(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value.into(),
            Self::Double(value) => value,
        }
    }

    fn order(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Integer(one), Self::Integer(other)) => one.cmp(&other),
            _ => self.real().partial_cmp(&other.real()).unwrap_or_else(|| self.real().total_cmp(&other.real())),
        }
    }

    fn text(self) -> String {
        match self {
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => value.to_string(),
            Self::Double(value) => value.to_string(),
        }
    }
}

macro_rules! number_class {
    ($($init:ident $factory:ident $getter:ident $kind:ty,)*) => {
        #[class(NSNumber: NSValue)]
        impl NSNumber {
            $(
                #[init($factory)]
                fn $init(value: $kind) -> Result<Self> { Ok(Self::Integer(value as i128)) }
                fn $getter(&self) -> $kind { self.integer() as $kind }
            )*
            #[init(numberWithBool)]
            fn initWithBool(value: bool) -> Result<Self> { Ok(Self::Integer(value.into())) }
            #[init(numberWithFloat)]
            fn initWithFloat(value: f32) -> Result<Self> { Ok(Self::Float(value)) }
            #[init(numberWithDouble)]
            fn initWithDouble(value: f64) -> Result<Self> { Ok(Self::Double(value)) }
            fn boolValue(&self) -> bool { self.real() != 0.0 }
            fn floatValue(&self) -> f32 { self.real() as f32 }
            fn doubleValue(&self) -> f64 { self.real() }
            fn stringValue(&self) -> String { self.text() }
            fn description(&self) -> String { self.text() }
            fn objCType(&self) -> CText {
                CText::lent(Some(match *self {
                    Self::Integer(value) if value > i64::MAX.into() => c"Q",
                    Self::Integer(_) => c"q",
                    Self::Float(_) => c"f",
                    Self::Double(_) => c"d",
                }))
            }
            fn compare(&self, other: Id<NSNumber>) -> NSComparisonResult { self.order(*other).into() }
            fn hash(&self) -> usize { self.integer() as usize }
            fn isEqualToNumber(&self, other: Id<NSNumber>) -> bool { self.order(*other).is_eq() }
            fn isEqual(&self, other: Option<AnyId>) -> bool {
                other.is_some_and(|other| other.state().is_some_and(|&other| self.order(other).is_eq()))
            }
        }
    };
}

number_class! {
    initWithChar numberWithChar charValue i8,
    initWithUnsignedChar numberWithUnsignedChar unsignedCharValue u8,
    initWithShort numberWithShort shortValue i16,
    initWithUnsignedShort numberWithUnsignedShort unsignedShortValue u16,
    initWithInt numberWithInt intValue i32,
    initWithUnsignedInt numberWithUnsignedInt unsignedIntValue u32,
    initWithLong numberWithLong longValue isize,
    initWithUnsignedLong numberWithUnsignedLong unsignedLongValue usize,
    initWithLongLong numberWithLongLong longLongValue i64,
    initWithUnsignedLongLong numberWithUnsignedLongLong unsignedLongLongValue u64,
    initWithInteger numberWithInteger integerValue isize,
    initWithUnsignedInteger numberWithUnsignedInteger unsignedIntegerValue usize,
}
