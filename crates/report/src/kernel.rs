//! What is known of a kernel without running it.

use serde::{Deserialize, Serialize};

use crate::{Position, table};

/// A kernel that was checked without running.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct KernelRecord {
    /// Its name.
    pub name: String,
    /// Whether a pipeline can be made of it; in a survey, on any device.
    pub ok: bool,
    /// What its pipeline would report. Below the device's limit it is an estimate, unless the kernel declares it.
    pub max_total_threads_per_threadgroup: usize,
    /// Its register use, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registers: Option<RegisterRecord>,
    /// How it fares on every device, if that was asked for.
    #[serde(flatten)]
    pub survey: Option<Survey>,
}

/// The estimated register use of a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RegisterRecord {
    /// Where it is highest.
    pub peak: PressureRecord,
    /// The threadgroup barrier that keeps the most alive.
    pub barrier: Option<PressureRecord>,
    /// What follows for the size of its threadgroups, in words.
    #[serde(skip)]
    pub consequence: String,
}

/// The estimated register use at one point.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PressureRecord {
    /// In 32-bit registers.
    pub estimate: usize,
    /// Where in the source.
    #[serde(flatten)]
    pub position: Position,
    /// What is live there, the largest first.
    pub live: Vec<LiveRecord>,
}

/// A variable, or the unnamed values of a line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiveRecord {
    /// The variable's name.
    pub name: Option<String>,
    /// A place where it is computed.
    #[serde(flatten)]
    pub position: Position,
    /// In 32-bit registers, of which a 16-bit value takes half.
    pub registers: f64,
}

/// How a kernel fares on every device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    /// The oldest Apple chip that can run it.
    pub oldest_chip: Option<&'static str>,
    /// What it uses, of the features that some devices lack.
    pub features: Vec<&'static str>,
    /// One per device.
    pub devices: Vec<DeviceRecord>,
}

/// How a kernel fares on one device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceRecord {
    /// The device's name.
    pub name: &'static str,
    /// Whether a pipeline can be made there: `yes`, `no` or `maybe`.
    pub support: &'static str,
    /// What a pipeline would report there.
    pub max_total_threads_per_threadgroup: usize,
    /// Whether the register estimate has lowered the device's limit.
    pub estimated: bool,
}

impl LiveRecord {
    /// Its name in a sentence.
    pub fn describe(&self) -> String {
        self.name
            .as_ref()
            .map_or_else(|| format!("values from line {}", self.position.line), |name| format!("`{name}`"))
    }
}

/// The register use and the survey of those kernels that have them, each ending in an empty line.
pub(crate) fn details(kernels: &[KernelRecord]) -> String {
    let registers = kernels.iter().filter_map(|kernel| Some(registers(&kernel.name, kernel.registers.as_ref()?)));
    registers.chain(survey(kernels)).map(|text| text + "\n").collect()
}

fn registers(kernel: &str, record: &RegisterRecord) -> String {
    let point = |what: &str, pressure: &PressureRecord| {
        let row = |live: &LiveRecord| vec![format!("    {:5}", live.registers), live.describe()];
        let rows: Vec<_> = pressure.live.iter().map(row).collect();
        format!("  {what} {}: about {} registers\n{}", pressure.position, pressure.estimate, table(&rows))
    };
    let barrier = record.barrier.as_ref().map(|barrier| point("kept alive by the barrier at", barrier));
    let (estimate, consequence) = (record.peak.estimate, &record.consequence);
    let separator = if consequence.is_empty() { "" } else { "; " };
    let title = format!("`{kernel}`: an estimated {estimate} registers{separator}{consequence}\n");
    title + &point("peak at", &record.peak) + &barrier.unwrap_or_default()
}

fn survey(kernels: &[KernelRecord]) -> Option<String> {
    let surveys = || kernels.iter().filter_map(|kernel| Some((kernel.name.as_str(), kernel.survey.as_ref()?)));
    let names = surveys().next()?.1.devices.iter().map(|device| device.name);
    let mut rows = vec![["kernel", "oldest"].into_iter().chain(names).map(String::from).collect()];
    let cell = |device: &DeviceRecord| match device.support {
        "yes" if device.estimated => format!("~{}", device.max_total_threads_per_threadgroup),
        support => support.to_owned(),
    };
    for (name, survey) in surveys() {
        let start = [name, survey.oldest_chip.unwrap_or("none")].map(String::from);
        rows.push(start.into_iter().chain(survey.devices.iter().map(cell)).collect());
    }
    let any = |test: fn(&str) -> bool| rows[1..].iter().flat_map(|row: &Vec<String>| &row[2..]).any(|cell| test(cell));
    let mut text = table(&rows);
    if any(|cell| cell.starts_with('~')) {
        text += "~N: yes, with an estimated limit of N threads per threadgroup\n";
    }
    if any(|cell| cell == "maybe") {
        text += "maybe: the device does not promise a feature, or a function constant decides whether it is used\n";
    }
    Some(text)
}
