//! File URLs, bundles and the file manager.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::number::NSNumber;
use super::string::path_text;
use super::{NSData, NSDictionary, NSError, NSObject, NSString, strings};
use crate::bridge::*;
use crate::runtime::Class;

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'#').add(b'?').add(b'"');

strings! {
    NSFileSize = "NSFileSize",
    NSFileType = "NSFileType",
    NSFileTypeRegular = "NSFileTypeRegular",
    NSFileTypeDirectory = "NSFileTypeDirectory",
    NSFileTypeSymbolicLink = "NSFileTypeSymbolicLink",
}

/// Gives a failure the error that Foundation has for it.
pub fn attempt<'a, T>(path: &'a str, action: impl FnOnce(&'a Path) -> io::Result<T>) -> Result<T> {
    action(Path::new(path)).map_err(|error| {
        let code = if error.kind() == io::ErrorKind::NotFound { 260 } else { 256 };
        Failure::Reported(NSError::cocoa(code, format!("The file \"{path}\" cannot be used: {error}")))
    })
}

pub fn read_file(path: String) -> Result<Vec<u8>> {
    attempt(&path, fs::read)
}

pub fn write_file(path: &str, bytes: &[u8]) -> Result<bool> {
    // A copy, as a system call would fail on a buffer's guarded pages instead of faulting.
    attempt(path, |path| fs::write(path, Vec::from(bytes))).map(|()| true)
}

pub fn joined(path: &str, part: &str) -> String {
    let part = if path.is_empty() { part } else { part.trim_start_matches('/') };
    path_text(Path::new(path).join(part).components().collect::<PathBuf>())
}

/// Its path.
pub struct NSURL(NSString);

impl NSURL {
    fn new(path: impl AsRef<Path>) -> Self {
        Self(NSString::new(path_text(std::path::absolute(&path).unwrap_or_else(|_| path.as_ref().into()))))
    }

    pub fn path(&self) -> String {
        self.0.get()
    }

    fn text(&self) -> String {
        format!("file://{}", utf8_percent_encode(&self.path(), ESCAPED))
    }
}

#[class(NSURL: NSObject, " : NSObject <NSCopying>")]
impl NSURL {
    #[init(fileURLWithPath)]
    fn initFileURLWithPath(path: String) -> Result<Self> {
        Ok(Self::new(path))
    }
    #[init(fileURLWithPath)]
    fn initFileURLWithPath(path: String, _isDirectory: bool) -> Result<Self> {
        Ok(Self::new(path))
    }
    #[init(URLWithString)]
    fn initWithString(text: String) -> Result<Self> {
        let path = text.strip_prefix("file://").unwrap_or(&text);
        if path.contains("://") {
            return Err(Failure::Unsupported("a URL that is not a file's".into()));
        }
        Ok(Self::new(&*percent_decode_str(path).decode_utf8_lossy()))
    }
    fn isFileURL(&self) -> bool {
        true
    }
    fn path(&self) -> String {
        self.path()
    }
    fn fileSystemRepresentation(&self) -> CText {
        self.0.c_text()
    }
    fn absoluteString(&self) -> String {
        self.text()
    }
    fn description(&self) -> String {
        self.text()
    }
    fn lastPathComponent(&self) -> Option<String> {
        Path::new(&self.path()).file_name().map(path_text)
    }
    fn pathExtension(&self) -> String {
        Path::new(&self.path()).extension().map(path_text).unwrap_or_default()
    }
    fn URLByAppendingPathComponent(&self, part: String) -> Self {
        Self::new(joined(&self.path(), &part))
    }
    fn URLByAppendingPathExtension(&self, extension: String) -> Self {
        Self::new(format!("{}.{extension}", self.path()))
    }
    fn URLByDeletingLastPathComponent(&self) -> Option<Self> {
        Path::new(&self.path()).parent().map(Self::new)
    }
    fn copyWithZone(this: AnyId, _zone: Zone) -> AnyId {
        this
    }
}

/// A directory. The main bundle is that of the executable, as it is for a command-line tool.
pub struct NSBundle(pub PathBuf);

impl NSBundle {
    pub fn main() -> Self {
        Self(env::current_exe().ok().and_then(|path| Some(path.parent()?.into())).unwrap_or_default())
    }

    fn resource(&self, name: Option<String>, extension: Option<String>) -> Option<PathBuf> {
        let extension =
            extension.filter(|text| !text.is_empty()).map(|text| format!(".{}", text.trim_start_matches('.')));
        Some(self.0.join(name? + &extension.unwrap_or_default())).filter(|path| path.exists())
    }
}

#[class(NSBundle: NSObject)]
impl NSBundle {
    #[init(bundleWithPath)]
    fn initWithPath(path: String) -> Result<Self> {
        attempt(&path, fs::canonicalize).map(Self)
    }
    #[init(bundleWithURL)]
    fn initWithURL(url: Id<NSURL>) -> Result<Self> {
        attempt(&url.path(), fs::canonicalize).map(Self)
    }
    fn mainBundle() -> Id<NSBundle> {
        shared!(NSBundle::main())
    }
    fn bundleForClass(_member: Option<&'static Class>) -> Self {
        Self::main()
    }
    fn bundlePath(&self) -> String {
        path_text(&self.0)
    }
    fn resourcePath(&self) -> String {
        path_text(&self.0)
    }
    fn bundleURL(&self) -> NSURL {
        NSURL::new(&self.0)
    }
    fn resourceURL(&self) -> NSURL {
        NSURL::new(&self.0)
    }
    fn executablePath(&self) -> Option<String> {
        env::current_exe().ok().map(path_text)
    }
    fn pathForResource(&self, name: Option<String>, ofType: Option<String>) -> Option<String> {
        self.resource(name, ofType).map(path_text)
    }
    fn URLForResource(&self, name: Option<String>, withExtension: Option<String>) -> Option<NSURL> {
        self.resource(name, withExtension).map(NSURL::new)
    }
}

#[derive(Default)]
pub struct NSFileManager;

#[class(NSFileManager: NSObject, default)]
impl NSFileManager {
    fn defaultManager() -> Id<NSFileManager> {
        shared!(NSFileManager)
    }
    fn currentDirectoryPath(&self) -> Option<String> {
        env::current_dir().ok().map(path_text)
    }
    fn fileExistsAtPath(&self, path: Option<String>) -> bool {
        path.is_some_and(|path| Path::new(&path).exists())
    }
    fn fileExistsAtPath(&self, path: String, isDirectory: Out<bool>) -> Result<bool> {
        isDirectory.put(attempt(&path, fs::metadata)?.is_dir()).map(|()| true)
    }
    fn isReadableFileAtPath(&self, path: Option<String>) -> bool {
        // SAFETY: the path is a C string.
        path.and_then(|path| CString::new(path).ok())
            .is_some_and(|path| unsafe { libc::access(path.as_ptr(), libc::R_OK) } == 0)
    }
    fn contentsAtPath(&self, path: String) -> Result<NSData> {
        read_file(path).map(NSData::new)
    }
    fn contentsOfDirectoryAtPath(&self, path: String, _error: ErrorOut) -> Result<Vec<String>> {
        attempt(&path, |path| fs::read_dir(path)?.map(|entry| Ok(path_text(entry?.file_name()))).collect())
    }
    fn destinationOfSymbolicLinkAtPath(&self, path: String, _error: ErrorOut) -> Result<String> {
        attempt(&path, fs::read_link).map(path_text)
    }
    fn attributesOfItemAtPath(&self, path: String, _error: ErrorOut) -> Result<NSDictionary> {
        let item = attempt(&path, fs::symlink_metadata)?;
        let kind = if item.is_symlink() {
            NSFileTypeSymbolicLink
        } else if item.is_dir() {
            NSFileTypeDirectory
        } else {
            NSFileTypeRegular
        };
        let size = Id::<NSNumber>::new(NSNumber::Integer(item.len().into())).any();
        Ok([(NSFileType.id(), kind.id()), (NSFileSize.id(), size)].into_iter().collect())
    }
    fn createDirectoryAtPath(
        &self,
        path: String,
        withIntermediateDirectories: bool,
        _attributes: Option<Id<NSDictionary>>,
        _error: ErrorOut,
    ) -> Result<bool> {
        attempt(&path, |path| fs::DirBuilder::new().recursive(withIntermediateDirectories).create(path)).map(|()| true)
    }
    fn removeItemAtPath(&self, path: String, _error: ErrorOut) -> Result<bool> {
        attempt(&path, |path| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) })
            .map(|()| true)
    }
}

#[function]
fn NSTemporaryDirectory() -> String {
    path_text(env::temp_dir().join(""))
}

#[function]
fn NSHomeDirectory() -> Option<String> {
    env::home_dir().map(path_text)
}
