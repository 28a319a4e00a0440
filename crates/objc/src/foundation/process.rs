//! The process, its threads and the time.

use std::time::{Duration, SystemTime};
use std::{env, thread};

use super::string::path_text;
use super::{NSDictionary, NSObject, NSString};
use crate::bridge::*;
use crate::system;

/// The start of 2001, in seconds since 1970.
const REFERENCE_DATE: f64 = 978_307_200.0;

#[repr(C)]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Version([isize; 3]);

plain!(Version = "NSOperatingSystemVersion", "{?=qqq}";);

fn own_version() -> Version {
    Version(crate::system::release().numbers.map(|number| number as isize))
}

pub fn name() -> String {
    env::current_exe().ok().and_then(|path| path.file_name().map(path_text)).unwrap_or_default()
}

pub struct NSProcessInfo;

#[class(NSProcessInfo: NSObject)]
impl NSProcessInfo {
    fn processInfo() -> Id<NSProcessInfo> {
        shared!(NSProcessInfo)
    }
    fn arguments(&self) -> Vec<String> {
        env::args_os().map(path_text).collect()
    }
    fn environment(&self) -> NSDictionary {
        let object = |text| Id::<NSString>::new(NSString::new(path_text(text))).any();
        env::vars_os().map(|(name, value)| (object(name), object(value))).collect()
    }
    fn processName(&self) -> String {
        name()
    }
    fn processIdentifier(&self) -> i32 {
        std::process::id() as i32
    }
    fn processorCount(&self) -> usize {
        system::processor_count()
    }
    fn activeProcessorCount(&self) -> usize {
        system::processor_count()
    }
    fn physicalMemory(&self) -> u64 {
        metal_assay::Device::memory_size() as u64
    }
    fn systemUptime(&self) -> f64 {
        system::uptime()
    }
    fn operatingSystemVersion(&self) -> Version {
        own_version()
    }
    fn operatingSystemVersionString(&self) -> String {
        format!("Version {}", crate::system::release().macos)
    }
    fn isOperatingSystemAtLeastVersion(&self, version: Version) -> bool {
        own_version() >= version
    }
}

pub struct NSThread;

#[class(NSThread: NSObject)]
impl NSThread {
    fn sleepForTimeInterval(seconds: f64) {
        thread::sleep(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }
    fn isMainThread() -> bool {
        assay_sys::threads::is_main()
    }
}

/// In seconds since [`REFERENCE_DATE`].
pub struct NSDate(pub f64);

impl NSDate {
    pub fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() - REFERENCE_DATE)
    }

    pub(super) fn left(&self) -> Duration {
        Duration::try_from_secs_f64(self.0 - Self::now().0).unwrap_or_default()
    }

    pub(super) fn local_time(&self) -> String {
        let seconds = self.0 + REFERENCE_DATE;
        // SAFETY: zeros are a valid `tm`, which `localtime_r` fills in.
        let time = unsafe {
            let mut time = std::mem::zeroed();
            libc::localtime_r(&(seconds as i64), &mut time);
            time
        };
        let libc::tm { tm_year, tm_mon, tm_mday, tm_hour, tm_min, tm_sec, .. } = time;
        let (year, month, milliseconds) = (tm_year + 1900, tm_mon + 1, (seconds.fract() * 1e3) as u32);
        format!("{year}-{month:02}-{tm_mday:02} {tm_hour:02}:{tm_min:02}:{tm_sec:02}.{milliseconds:03}")
    }
}

#[class(NSDate: NSObject, " : NSObject <NSCopying>")]
impl NSDate {
    #[init(date)]
    fn init() -> Result<Self> {
        Ok(Self::now())
    }
    #[init(dateWithTimeIntervalSinceNow)]
    fn initWithTimeIntervalSinceNow(seconds: f64) -> Result<Self> {
        Ok(Self(Self::now().0 + seconds))
    }
    fn now() -> Self {
        Self::now()
    }
    fn distantFuture() -> Self {
        Self(63_113_904_000.0)
    }
    fn timeIntervalSinceReferenceDate() -> f64 {
        Self::now().0
    }
    fn timeIntervalSinceReferenceDate(&self) -> f64 {
        self.0
    }
    fn timeIntervalSince1970(&self) -> f64 {
        self.0 + REFERENCE_DATE
    }
    fn timeIntervalSinceNow(&self) -> f64 {
        self.0 - Self::now().0
    }
    fn timeIntervalSinceDate(&self, other: Id<NSDate>) -> f64 {
        self.0 - other.0
    }
    fn copyWithZone(this: AnyId, _zone: Zone) -> AnyId {
        this
    }
    fn description(&self) -> String {
        self.local_time()
    }
}
