//! The changes to PyTorch's headers and to an extension's sources. `assay/pytorch.h` declares what they call.

use std::borrow::Cow;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use crate::failure::Failure;
use crate::native::platform::pattern;

pub const TENSOR: &str = "ATen/core/TensorBase.h";
pub const UTILITIES: &str = "ATen/native/mps/OperationUtils.h";

/// Gives a function that PyTorch's library has, and that only raises there, a symbol of its own.
const RENAMED: &str = r#"__attribute__((abi_tag("assay"))) $0"#;

/// Each header, and its patterns with their replacements. No line is added or taken away.
const CHANGES: [(&str, &[(&str, &str)]); 6] = [
    (
        TENSOR,
        &[
            (r"\bimpl_->(is_mps|is_cpu|device|get_device)\(\)", "::assay::$1(*impl_)"),
            (r"(T\* (?:const_|mutable_)?data_ptr\(\) const);", "$1 { return ::assay::elements<T>(*impl_); }"),
            (r"\bvoid\* data_ptr\(\) const \{", "ASSAY_TENSOR_MEMBERS $0"),
        ],
    ),
    (
        "c10/core/Storage.h",
        &[
            (r"\bstorage_impl_->(?:mutable_)?data\(\)", "::assay::data(*storage_impl_)"),
            (r"\bconst void\* data\(\) const \{", "ASSAY_STORAGE_MEMBERS $0"),
        ],
    ),
    (
        "torch/csrc/autograd/custom_function.h",
        &[
            (r"\bto_optional\(outputs\)", "::assay::noting_place(node->ctx_, $0)"),
            (r"\bT::backward\(&ctx_, (\w+)\)", "(::assay::Backward(ctx_, $1), $0)"),
        ],
    ),
    ("torch/csrc/api/include/torch/mps.h", &[(r"\bTORCH_API\b", RENAMED)]),
    ("ATen/detail/MPSHooksInterface.h", &[(r"\bconst MPSHooksInterface& getMPSHooks\(", RENAMED)]),
    (UTILITIES, &[(r"(tensor_base\(idx\)\.storage\(\))\.data\(\)", "$1.unsafeGetStorageImpl()->data()")]),
];

/// The name by which each is included, and its copy.
pub fn changed(include: &Path) -> Result<Vec<(&'static str, Vec<u8>)>, Failure> {
    let mut copies = Vec::new();
    for (name, changes) in CHANGES {
        // Older versions lack it, or the line that is changed.
        let is_needed = name != UTILITIES;
        let unknown = || Failure::not_yet(&format!("extensions of this version of PyTorch, whose `{name}` differs,"));
        let path = include.join(name);
        let mut text = match fs::read(&path) {
            Ok(text) => with_checked_casts(&text).into_owned(),
            Err(_) if is_needed => return Err(unknown()),
            Err(_) => continue,
        };
        for (old, new) in changes {
            match pattern(old).replace_all(&text, new.as_bytes()) {
                Cow::Owned(changed) => text = changed,
                Cow::Borrowed(_) if is_needed => return Err(unknown()),
                Cow::Borrowed(_) => {}
            }
        }
        let start = format!("#include <assay/pytorch.h>\n#line 1 {:?}\n", path.to_string_lossy());
        copies.push((name.trim_start_matches("torch/csrc/api/include/"), [start.into_bytes(), text].concat()));
    }
    Ok(copies)
}

/// Where a tensor's data is cast to a buffer, calls the member that first checks that the tensor is on MPS.
///
/// Its name has `mtlb` in the place of `data`, so that every token keeps its column.
pub fn with_checked_casts(text: &[u8]) -> Cow<'_, [u8]> {
    static CAST: LazyLock<Regex> = LazyLock::new(|| {
        let cast = r"(?:MTLBuffer(?:>|_t)|MTL::Buffer\s*\*)\s*(?:[,)]|>\s*\()(?:::|[^;{}:,])*?";
        pattern(&format!(r"({cast})(?:(storage\(\)\s*\.\s*(?:mutable_)?)data(\(|_ptr\()|([.>])data(_ptr[(<]))"))
    });
    CAST.replace_all(text, |found: &Captures| {
        let part = |group| found.get(group).map_or(&b""[..], |part| part.as_bytes());
        [part(1), part(2), part(4), b"mtlb", part(3), part(5)].concat()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_changed(text: &str) -> bool {
        let changed = with_checked_casts(text.as_bytes());
        assert_eq!(changed.len(), text.len());
        changed != text.as_bytes()
    }

    #[test]
    fn only_a_cast_to_a_buffer_is_checked() {
        assert!(is_changed("return __builtin_bit_cast(id<MTLBuffer>, t.storage().data());"));
        assert!(is_changed("auto b = (__bridge id<MTLBuffer>)(all[i].storage().data_ptr().get());"));
        assert!(is_changed("reinterpret_cast<MTL::Buffer *>(t->data_ptr<float>())"));
        assert!(!is_changed("id<MTLBuffer> b = [device newBufferWithBytes:t.data_ptr() length:n options:0];"));
        assert!(!is_changed("(id<MTLBuffer>)[device newBufferWithBytes:t.storage().data() length:n options:0];"));
        assert!(!is_changed("void f(id<MTLBuffer>) { g(t.data_ptr()); }"));
        assert!(!is_changed("(id<MTLBuffer>)pointers.data()[0]"));
    }
}
