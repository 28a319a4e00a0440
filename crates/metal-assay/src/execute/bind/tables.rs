//! Function tables and tensors, which share their indices with buffers.

use std::sync::atomic::Ordering;

use assay_module::Argument;

use crate::execute::arguments::{BufferArgument, Set};

const TABLE: &str = "a function table";
const TENSOR: &str = "a tensor";

/// What is given and the cure, if a table, a tensor or data is bound where another of these is declared.
pub(super) fn wrong_sort(argument: &Argument, set: &Set<BufferArgument>) -> Option<(&'static str, &'static str)> {
    let given = match &set.value {
        BufferArgument::Buffer { allocation, offset: 0 } => match allocation.tensor.get() {
            Some(tensor) if tensor.descriptor.usage.compute => TENSOR,
            Some(_) => "a tensor whose usage lacks `compute`",
            None if allocation.is_function_table.load(Ordering::Relaxed) => TABLE,
            None => "a buffer",
        },
        BufferArgument::Buffer { .. } => "a buffer",
        BufferArgument::Bytes(..) => "bytes",
    };
    let declared = &argument.data_type;
    let help = match given {
        TABLE if declared.is_function_table() => return None,
        TENSOR if declared.is_tensor() => return None,
        _ if declared.is_function_table() => "bind a table with `setVisibleFunctionTable`",
        _ if declared.is_tensor() => {
            "give an argument table the `gpuResourceID` of an `MTLTensor` for compute, or take a pointer and make \
                 a `tensor_inline` in the kernel"
        }
        TABLE => "check the index: tables and buffers share one set of indices",
        _ if given.starts_with(TENSOR) => "check the index, or bind the `gpuAddress` of the tensor's buffer",
        _ => return None,
    };
    Some((given, help))
}
