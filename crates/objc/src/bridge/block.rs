//! Blocks that the program passes.

use std::marker::PhantomData;

use super::{AnyId, Argument, CType, Failure, Result, Returned};
use crate::runtime::{_Block_copy, BlockLayout, Raw};

/// A copy of a block that takes the tuple `A`.
pub struct Block<A, R = ()>(AnyId, PhantomData<fn(A) -> R>);

impl<A, R> Clone for Block<A, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<A, R> Argument for Block<A, R>
where
    Self: CType<Raw = Raw>,
{
    unsafe fn from_raw(raw: Raw) -> Result<Self> {
        // SAFETY: a correct program passes a block, and the copy is ours.
        let copy = unsafe { AnyId::adopt(_Block_copy(raw.cast()).cast()) };
        copy.map(|copy| Self(copy, PhantomData)).ok_or_else(|| Failure::Invalid("is nil".into()))
    }
}

macro_rules! arities {
    ($(($($argument:ident)*))*) => {$(
        impl<$($argument: CType,)* R: CType> CType for Block<($($argument,)*), R> {
            type Raw = Raw;
            fn c_type() -> String {
                let parameters: &[String] = &[$($argument::c_type()),*];
                format!("{} (^)({})", R::c_type(), if parameters.is_empty() { "void".into() } else { parameters.join(", ") })
            }
            fn encoding() -> String {
                "@?".into()
            }
        }

        impl<$($argument: Returned,)* R: Argument> Block<($($argument,)*), R> {
            pub fn call(&self, $($argument: $argument),*) -> Result<R> {
                let block = self.0.as_raw();
                // SAFETY: the block is alive, and has the declared type.
                unsafe {
                    let invoke: unsafe extern "C-unwind" fn(Raw, $($argument::Raw),*) -> R::Raw =
                        std::mem::transmute((*block.cast::<BlockLayout>()).invoke);
                    R::from_raw(invoke(block, $($argument.into_raw(false)?),*))
                }
            }
        }
    )*};
}

arities!(() (A) (A B) (A B C) (A B C D));
