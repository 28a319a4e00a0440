//! How each language spells a name of the description.

pub fn upper_first(name: &str) -> String {
    name[..1].to_uppercase() + &name[1..]
}

/// Metal's spelling of a name in snake case: `gpu_resource_id` gives `gpuResourceID`.
pub fn camel_case(name: &str) -> String {
    let word = |(place, word): (usize, &str)| match word {
        _ if place == 0 => word.to_owned(),
        "id" | "gpu" | "url" | "bc" => word.to_uppercase(),
        _ => upper_first(word),
    };
    name.split('_').enumerate().map(word).collect()
}

/// `Type2DArray` gives `type2d_array`, `Rgba8Unorm` gives `rgba8unorm`, and `iOS_GPUFamily1` gives `ios_gpu_family1`.
pub fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut text = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let (before, after) = (&letters[..at], letters.get(at + 1));
        let starts_word = matches!(before, [_, .., last] if last.is_lowercase())
            || before.last().is_some_and(|last| last.is_alphabetic()) && after.is_some_and(|next| next.is_lowercase());
        text.extend((letter.is_uppercase() && starts_word).then_some('_'));
        text.push(letter.to_ascii_lowercase());
    }
    text
}

/// Swift's spelling of a constant: in each part between underscores, all before the second word is in lower case.
pub fn swift_case(name: &str) -> String {
    let lowered = |part: &str| {
        let starts_word = |pair: &[u8]| pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase();
        let second = part.as_bytes().windows(2).skip(1).position(starts_word).map_or(part.len(), |at| at + 1);
        part[..second].to_lowercase() + &part[second..]
    };
    if name.starts_with(char::is_lowercase) {
        return name.to_owned();
    }
    name.split('_').map(lowered).collect::<Vec<_>>().join("_")
}

/// Rust's spelling of a case that Swift spells so: `r8Unorm_srgb` gives `R8UnormSrgb`, and `version3_2` `Version3_2`.
pub fn pascal_case(name: &str) -> String {
    let part = |part: &str| if part.starts_with(char::is_numeric) { format!("_{part}") } else { upper_first(part) };
    name.split('_').map(part).collect()
}

/// No name in Rust can start with a digit, so the description says `Metal4` where Metal has only the 4 after its prefix.
pub fn with_metal4_prefixes(source: &str) -> String {
    source.replace("MTLMetal4", "MTL4")
}

/// A name that Rust can use, even if it is a keyword.
pub fn rust_name(name: &str) -> String {
    if name == "type" { "r#type".into() } else { name.into() }
}

/// A name that Swift can declare, even if it is a keyword.
pub fn swift_name(name: &str) -> String {
    let is_keyword = ["default", "internal", "private", "repeat", "struct"].contains(&name);
    if is_keyword { format!("`{name}`") } else { name.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_spelled_as_in_each_language() {
        assert_eq!(camel_case("gpu_resource_id"), "gpuResourceID");
        let constants = ["CPUCacheModeWriteCombined", "RGB10A2Unorm", "BC7_RGBAUnorm_sRGB", "iOS_GPUFamily1_v1"];
        let in_swift = ["cpuCacheModeWriteCombined", "rgb10a2Unorm", "bc7_rgbaUnorm_srgb", "iOS_GPUFamily1_v1"];
        assert_eq!(constants.map(swift_case), in_swift);
        assert_eq!(["r8Unorm_srgb", "version3_2"].map(pascal_case), ["R8UnormSrgb", "Version3_2"]);
        let in_python = ["type2d_array", "rgba8unorm_srgb", "ios_gpu_family1"];
        assert_eq!(["Type2DArray", "Rgba8UnormSrgb", "iOS_GPUFamily1"].map(snake_case), in_python);
    }
}
