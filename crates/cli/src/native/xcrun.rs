//! `assay xcrun`: finds and runs the tools that build scripts ask it for.

use std::ffi::OsString;
use std::process::Command;

use assay_kit::system::Release;
use metal_assay::Profile;

use super::{COMPILERS, Sdk, cc, hand_over, metal, on_path};
use crate::failure::Failure;
use crate::output;

pub fn run(arguments: Vec<OsString>) -> Result<u8, Failure> {
    let (mut arguments, mut finds) = (arguments.into_iter(), false);
    let macos = Release::of(Profile::from_env()).macos;
    let answer = |text: &str| output::to_stdout(text).map(|()| 0);
    while let Some(argument) = arguments.next() {
        match argument.to_string_lossy().trim_start_matches('-') {
            "sdk" | "toolchain" => drop(arguments.next()),
            "show-sdk-version" | "show-sdk-platform-version" => return answer(macos),
            "show-sdk-path" | "show-sdk-platform-path" => return super::print_sdk(None),
            "f" | "find" => finds = true,
            "r" | "run" | "n" | "no-cache" | "v" | "verbose" | "l" | "log" => {}
            tool if finds && (["metal", "metallib"].contains(&tool) || COMPILERS.contains(&tool)) => {
                return answer(&Sdk::installed()?.path("bin").join(tool).display().to_string());
            }
            "metal" | "metallib" => {
                return metal::run(arguments.map(|argument| argument.to_string_lossy().into_owned()));
            }
            // Builds of extensions ask which system the library that they extend was built for.
            "vtool" if arguments.as_slice().iter().any(|flag| flag == "-show-build") => {
                return answer(&format!(" platform MACOS\n    minos {macos}\n      sdk {macos}"));
            }
            "clang" | "cc" => return cc::run(arguments.collect()),
            "clang++" | "c++" => {
                return cc::run([cc::AS_CXX.into()].into_iter().chain(arguments).collect());
            }
            // Such as `ar` or `swiftc`.
            tool => {
                let own = Some(Sdk::installed()?.path("mac").join(tool)).filter(|stand_in| stand_in.is_file());
                let found = own.or_else(|| on_path(tool)).filter(|_| argument == tool);
                let found = found.ok_or_else(|| Failure::not_yet(&format!("`xcrun {}`", argument.display())))?;
                return if finds {
                    answer(&found.display().to_string())
                } else {
                    Err(hand_over(&mut Command::new(found), arguments))
                };
            }
        }
    }
    Err(Failure::usage("`xcrun` needs a tool, as in `xcrun metal -c kernels.metal -o kernels.air`"))
}
