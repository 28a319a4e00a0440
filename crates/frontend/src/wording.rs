//! Puts the names and messages of the rewritten C++ back into Metal's words.

use std::sync::LazyLock;

use assay_debug_info::spelling::{Rules, apply, rules, type_name};
use regex_lite::{Captures, Regex};

static PHRASES: LazyLock<Rules> = LazyLock::new(|| {
    rules(&[
        (r"^'annotate' attribute requires parameter \d+ to be", "the argument of this attribute must be"),
        (r"^(variable with )?'loader_uninitialized'.*initializer.*", "a function constant cannot have an initializer"),
        (r"^automatic variable qualified with an address space", "a local variable cannot be in this address space"),
        (r"^static assertion failed due to requirement '[^']*\b__[^']*': ", ""),
        (r"^no setter defined for property ('\w+')", "the swizzle $1 repeats a component, so it cannot be assigned"),
        (r"^variable length arrays are not supported.*", "the length of an array must be a constant expression"),
        (r"^variable length array declaration cannot have 'static'.*", "a threadgroup array needs a constant length"),
        (
            r"^use of undeclared identifier '(printf|puts)'.*",
            r#"Metal has no '$1': write 'os_log_default.log("x = %f", x)', whose messages assay prints"#,
        ),
        (r"; did you mean '__\w+'\?", ""),
        (r"address space '$DEVICE'", "the device address space"),
        (r"address space '$THREADGROUP'", "the threadgroup address space"),
        (r"address space '$CONSTANT'", "the constant address space"),
        (r"generic address space", "the thread address space"),
        (r"\b__msl_", ""),
        (r"\b__self\b", "this"),
    ])
});

/// The message of an error that arose inside the standard library, whose variables mean nothing to the user.
pub fn library_message(text: &str) -> String {
    static VARIABLES: LazyLock<Rules> = LazyLock::new(|| rules(&[(r"variable '\w+' with", "a value of")]));
    message(&apply(&VARIABLES, text))
}

pub fn message(text: &str) -> String {
    static ALIAS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"('[^']*') \(aka ('[^']*')\)").expect("it is valid"));
    // Here the namespace is the whole point.
    if let Some((start, name)) = text.split_once("; did you mean 'metal::")
        && !name.contains("__")
    {
        return format!("{}; did you mean 'metal::{name}", message(start));
    }
    // Only quoted text holds types.
    let parts: Vec<_> =
        text.split('\'').enumerate().map(|(i, part)| if i % 2 == 1 { type_name(part) } else { part.into() }).collect();
    let text = apply(&PHRASES, &parts.join("'"));
    let drop_needless_alias = |names: &Captures| {
        let is_ours = |name: &str| name.contains("__");
        match (&names[1], &names[2]) {
            (alias, meaning) if alias == meaning || is_ours(meaning) => alias.to_owned(),
            (alias, meaning) if is_ours(alias) => meaning.to_owned(),
            _ => names[0].to_owned(),
        }
    };
    ALIAS.replace_all(&text, drop_needless_alias).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_spelled_as_in_metal() {
        assert_eq!(type_name("const __attribute__((address_space(4))) metal::vec<_Float16, 4> *"), "constant half4 *");
        assert_eq!(type_name("metal::array<metal::packed_vec<unsigned int, 3>, 2UL>"), "array<packed_uint3, 2>");
        assert_eq!(type_name("matrix<float, 4, 3>"), "float4x3");
    }

    #[test]
    fn a_suggestion_keeps_its_namespace() {
        let text = "unknown type name 'float4x4'; did you mean 'metal::float4x4'?";
        assert_eq!(message(text), text);
    }

    #[test]
    fn an_alias_is_kept_only_if_it_tells_something() {
        let text = "from 'uint2' (aka 'vec<unsigned int, 2>') to 'Index' (aka 'unsigned short')";
        assert_eq!(message(text), "from 'uint2' to 'Index' (aka 'ushort')");
    }
}
