//! Builds for either processor and for glibc 2.28, on a machine that may have neither.

use std::env::consts::ARCH;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::support::{self, first_matching, target};

pub const PROCESSORS: [&str; 2] = ["x86_64", "aarch64"];
const PACKAGES: &str = "base-files,clang-22,llvm-22-dev,libstdc++-12-dev,libc6-dev,python3,libopenblas0-pthread";
/// Has the kernel start programs for a processor through qemu, within the namespaces of the command that follows.
const WITH_QEMU: &str = "mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    printf %s \"$0\" >/proc/sys/fs/binfmt_misc/register
    exec \"$@\"";

pub struct Cross {
    pub processor: &'static str,
    pub triple: String,
    /// The directory of all that is made for it.
    pub work: PathBuf,
    /// Debian 12's packages, unpacked.
    pub system: PathBuf,
    /// The same for glibc 2.28, and a C compiler that links against that.
    pub old_system: PathBuf,
    pub compiler: PathBuf,
}

impl Cross {
    /// Installs what is missing, and points the shell's variables to it.
    pub fn new(sh: &Shell, processor: &'static str) -> Result<Self> {
        cmd!(sh, "scripts/setup --cross").quiet().run()?;
        let (triple, work) = (format!("{processor}-unknown-linux-gnu"), target().join("cross").join(processor));
        let (system, glibc) = (work.join("debian"), work.join("glibc"));
        unpack_debian(sh, processor, "bookworm", PACKAGES, &system)?;
        support::create_conda_environment(sh, &glibc, &[&format!("sysroot_{}=2.28", conda_platform(processor))])?;
        let (old_system, compiler) = (first_matching(&glibc, "*/sysroot")?, work.join("bin/cc"));
        let this = Self { processor, triple, work, system, old_system, compiler };
        this.write_tools(sh)?;

        let Self { triple, work, compiler, .. } = &this;
        if processor != ARCH {
            support::prepend_to_path(sh, &support::rust_for(sh, triple, env!("CARGO_PKG_RUST_VERSION"))?)?;
        }
        let name = triple.replace('-', "_");
        sh.set_var(format!("CARGO_TARGET_{}_LINKER", name.to_uppercase()), compiler);
        sh.set_var(format!("CC_{name}"), compiler);
        sh.set_var(format!("AR_{name}"), "llvm-ar-22");
        // Any change in this folder has all that uses LLVM built again.
        sh.set_var("LLVM_SYS_221_PREFIX", work.join("llvm"));
        sh.set_var("CARGO_TARGET_DIR", work);
        Ok(this)
    }

    fn write_tools(&self, sh: &Shell) -> Result<()> {
        // Debian's own folder of libraries would bring its glibc too.
        let libraries = sh.create_dir(self.work.join("lib"))?;
        for pattern in ["lib/*/libgcc_s.so.1", "usr/lib/*/libstdc++.so.6", "usr/lib/*/libffi.so"] {
            let library = first_matching(&self.system, pattern)?;
            cmd!(sh, "ln -sf {library} {libraries}").quiet().run()?;
        }
        let gcc = first_matching(&self.system, "usr/lib/gcc/*/12")?;
        let [system, old_system, gcc, libraries] =
            [&self.system, &self.old_system, &gcc, &libraries].map(|it| it.display());
        let flags =
            format!("--sysroot='{old_system}' --gcc-install-dir='{gcc}' -L'{libraries}' -Wl,--allow-shlib-undefined");
        self.write_compiler(sh, &self.compiler, &flags)?;
        let config = format!(r#"sh -c 'llvm-config-22 "$@" | sed "s|/usr/lib/llvm|$0&|g"' '{system}'"#);
        support::write_script(sh, &self.work.join("llvm/bin/llvm-config"), &config)
    }

    /// Writes a program that is clang for its processor, with these flags.
    pub fn write_compiler(&self, sh: &Shell, path: &Path, flags: &str) -> Result<()> {
        let flags = format!("--target={} -fuse-ld=lld {flags}", self.triple);
        support::write_script(
            sh,
            path,
            &format!("clang-22 --start-no-unused-arguments {flags} --end-no-unused-arguments"),
        )
    }
}

/// Runs the programs of a processor, through qemu unless it is this machine's.
pub struct Emulator {
    processor: &'static str,
    /// The rule for `binfmt_misc`.
    rule: Option<String>,
}

impl Emulator {
    pub fn new(sh: &Shell, processor: &'static str) -> Result<Self> {
        Self::from_debian(sh, processor, "trixie", "qemu-user", "usr/share/qemu")
    }

    /// qemu 7, the last of Debian's that can change the size of a page. It never frees what it knows of a mapping.
    pub fn with_any_pages(sh: &Shell, processor: &'static str) -> Result<Self> {
        Self::from_debian(sh, processor, "bookworm", "qemu-user-static", "usr/lib")
    }

    fn from_debian(sh: &Shell, processor: &'static str, release: &str, package: &str, rules: &str) -> Result<Self> {
        if processor == ARCH {
            return Ok(Self { processor, rule: None });
        }
        let system = target().join("cross").join(package);
        unpack_debian(sh, ARCH, release, package, &system)?;
        let rule = sh.read_file(system.join(rules).join(format!("binfmt.d/qemu-{processor}.conf")))?;
        Ok(Self { processor, rule: Some(rule.trim().replace(":/usr/", &format!(":{}/usr/", system.display()))) })
    }

    /// The command is root in namespaces of its own.
    pub fn command<'a>(&self, sh: &'a Shell, program: impl AsRef<Path>) -> Cmd<'a> {
        let (script, rule) = self.rule.as_deref().map_or(("exec \"$@\"", ""), |rule| (WITH_QEMU, rule));
        let command = cmd!(sh, "unshare --map-root-user --mount sh -ec {script} {rule}").arg(program.as_ref());
        command.env("QEMU_CPU", self.model()).quiet()
    }

    /// qemu is slow at SVE and pointer authentication, and misplaces a fault in `dc zva`, which glibc avoids on `max`.
    pub fn model(&self) -> &'static str {
        if self.processor == "aarch64" { "max,sve=off,sme=off,pauth=off" } else { "max" }
    }
}

pub fn conda_platform(processor: &str) -> &'static str {
    if processor == "aarch64" { "linux-aarch64" } else { "linux-64" }
}

/// Unpacks some packages of a release of Debian with all that they need, unless that has been done.
pub fn unpack_debian(sh: &Shell, processor: &str, release: &str, packages: &str, system: &Path) -> Result<()> {
    if sh.read_file(system.join("packages")).ok().as_deref() == Some(packages) {
        return Ok(());
    }
    sh.remove_path(system)?;
    sh.create_dir(system)?;
    let architecture = if processor == "x86_64" { "amd64" } else { "arm64" };
    // Debian 11's security suite lists packages that are gone.
    let hook = (release == "bullseye").then_some("--setup-hook=sed -i /security/d \"$1\"/etc/apt/sources.list");
    cmd!(
        sh,
        "mmdebstrap --quiet --variant=extract --architectures={architecture} --include={packages} {hook...} {release} {system}"
    )
    .run()?;
    // An absolute link would lead out of it. A relative one also holds once it is the root.
    for link in cmd!(sh, "find {system} -lname /*").read()?.lines().map(Path::new) {
        let up = "../".repeat(link.strip_prefix(system)?.components().count() - 1);
        let inner = Path::new(&up).join(fs::read_link(link)?.strip_prefix("/")?);
        fs::remove_file(link)?;
        symlink(inner, link)?;
    }
    Ok(sh.write_file(system.join("packages"), packages)?)
}
