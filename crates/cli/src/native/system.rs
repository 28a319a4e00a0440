//! The commands by which a build asks what system it is on, and CMake, which knows that by itself.

use assay_kit::system::{Release, Value};
use metal_assay::Profile;

use super::{hand_over, outer, print_sdk};
use crate::failure::Failure;
use crate::output;

/// The modes of `cmake` that configure no project.
const OTHER_MODES: [&str; 8] = ["--build", "--install", "--open", "--workflow", "--version", "--help", "-E", "-P"];

pub fn run(name: &str, arguments: &[String]) -> Result<u8, Failure> {
    let words = Vec::from_iter(arguments.iter().map(String::as_str));
    let answer = match (name, &words[..]) {
        ("cmake", _) => return cmake(&words),
        // Every Mac has it, and builds use it for what any shell can do.
        ("zsh", _) => return Err(hand_over(&mut outer("zsh").or_else(|_| outer("bash"))?, arguments)),
        ("uname", _) => uname(&words),
        ("arch", []) => Some("arm64".into()),
        ("arch", ["-arm64" | "-x86_64", program, rest @ ..]) => {
            return Err(hand_over(&mut std::process::Command::new(program), rest));
        }
        ("sw_vers", _) => sw_vers(&words),
        ("sysctl", _) => return sysctl(&words),
        ("xcode-select", ["-p" | "--print-path" | "-print-path"]) => return print_sdk(None),
        // These sign or describe a Mach-O file, and a program here needs neither.
        ("codesign" | "dsymutil" | "install_name_tool", _) => return Ok(0),
        _ => None,
    };
    let answer = answer.ok_or_else(|| Failure::not_yet(&format!("`{name} {}`", words.join(" "))))?;
    output::to_stdout(&answer).map(|()| 0)
}

fn uname(words: &[&str]) -> Option<String> {
    let darwin = Release::of(Profile::from_env()).darwin;
    let version = format!("Darwin Kernel Version {darwin}");
    let parts = [
        ('s', "Darwin"),
        ('n', "localhost"),
        ('r', darwin),
        ('v', &version),
        ('m', "arm64"),
        ('p', "arm"),
        ('o', "Darwin"),
    ];
    let asked = if words.is_empty() { "s".into() } else { words.concat().replace('-', "").replace('a', "snrvm") };
    asked.chars().all(|letter| parts.iter().any(|part| part.0 == letter)).then_some(())?;
    Some(Vec::from_iter(parts.iter().filter(|part| asked.contains(part.0)).map(|part| part.1)).join(" "))
}

fn sw_vers(words: &[&str]) -> Option<String> {
    let Release { macos, build, .. } = Release::of(Profile::from_env());
    let parts = [("ProductName", "macOS"), ("ProductVersion", macos), ("BuildVersion", build)];
    match words {
        [] => Some(parts.map(|(name, value)| format!("{name}:\t\t{value}")).join("\n")),
        [flag] => parts.iter().find(|it| it.0.eq_ignore_ascii_case(flag.trim_start_matches('-'))).map(|it| it.1.into()),
        _ => None,
    }
}

fn sysctl(words: &[&str]) -> Result<u8, Failure> {
    let (mut status, is_bare) = (0, words.iter().any(|word| word.starts_with('-') && word.contains('n')));
    for name in words.iter().filter(|word| !word.starts_with('-')) {
        match Value::named(Profile::from_env(), name) {
            Some(value) if is_bare => output::to_stdout(&value.to_string())?,
            Some(value) => output::to_stdout(&format!("{name}: {value}"))?,
            None => {
                output::to_stderr(&format!("sysctl: unknown oid '{name}'\n"));
                status = 1;
            }
        }
    }
    Ok(status)
}

/// A project may ask before `project()`, which is before CMake reads the toolchain file.
fn cmake(words: &[&str]) -> Result<u8, Failure> {
    let is_other = words.is_empty() || words.iter().any(|word| OTHER_MODES.iter().any(|mode| word.starts_with(mode)));
    let arguments = words.iter().map(|&word| match word {
        "Xcode" if !is_other => "Unix Makefiles",
        "-GXcode" => "-GUnix Makefiles",
        other => other,
    });
    Err(hand_over(&mut outer("cmake")?, arguments.chain((!is_other).then_some("-DAPPLE=1"))))
}
