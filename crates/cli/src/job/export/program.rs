//! Writes the host calls of a job as the statements of `main`.

use std::fmt::Write;

use metal_assay::raw::{
    MTLCompareFunction, MTLDataType, MTLPixelFormat, MTLSamplerAddressMode, MTLSamplerBorderColor,
    MTLSamplerMinMagFilter, MTLSamplerMipFilter, MTLTextureType,
};
use metal_assay::{
    Device, DispatchType, MathFloatingPointFunctions, MathMode, Options, PixelFormat, SamplerReductionMode, Scalar,
    Size, Texture,
};

use super::{literal, shown, sources};
use crate::data::pixels;
use crate::failure::Failure;
use crate::job::bindings::{Binding, Value};
use crate::job::dispatch::Dispatch;
use crate::job::expect::{Expectation, Tolerance};
use crate::job::linking::Specialized;
use crate::job::node::Table;
use crate::job::resources::Resource;
use crate::job::steps::{Call, Submission};
use crate::job::{Plan, Stop, samplers, textures};

const HEADING: &str = "\
// A job of assay, for a Mac:
//     clang -fobjc-arc THIS.m -framework Foundation -framework Metal -framework CoreGraphics -o job && ./job
// Its status is 1 if a call fails or an expectation does not hold.
";
const MAX_DATA: usize = 256 << 20;

macro_rules! line {
    ($program:expr, $($format:tt)*) => {{
        let statement = format!($($format)*);
        let _ = writeln!($program.text, "    {statement}");
    }};
}

struct Program<'a> {
    plan: &'a Plan<'a>,
    text: String,
    /// The kernel of each pipeline so far, whether that is for indirect commands, and its depth of calls.
    pipelines: Vec<(Specialized, bool, Option<usize>)>,
    fences: Vec<String>,
    /// How many buffers there are that the job does not name.
    unnamed: usize,
}

fn refuse<T>(what: &str) -> Result<T, Stop> {
    Err(Stop::Failure(Failure::not_yet(&format!("exporting a job with {what}"))))
}

pub fn write<'a>(plan: &'a Plan<'a>) -> Result<String, Stop> {
    if plan.root.get("libraries").is_some() || !plan.job.resources.tensors.borrow().is_empty() {
        return refuse("dynamic libraries or tensor arguments");
    }
    let text = format!("{HEADING}{}\nint main(void) {{ @autoreleasepool {{\n    start();\n", include_str!("support.m"));
    let mut program = Program { plan, text, pipelines: Vec::new(), fences: Vec::new(), unnamed: 0 };
    program.libraries()?;
    program.resources()?;
    plan.steps.iter().filter(|it| !it.steps.is_empty()).try_for_each(|submission| program.submission(submission))?;
    plan.expectations.iter().try_for_each(|expectation| program.expectation(expectation))?;
    for (name, buffer) in shown(plan) {
        line!(program, "show({}, {:?});", program.named(name), buffer.scalar);
    }
    Ok(program.text + "    return status;\n} }\n")
}

fn size(Size { width, height, depth }: Size) -> String {
    format!("MTLSizeMake({width}, {height}, {depth})")
}

impl Program<'_> {
    /// The variable of a resource. Its own name may be any text.
    fn named(&self, name: &str) -> String {
        format!("resource{}", self.plan.job.resources.all.iter().position(|(own, _)| *own == name).unwrap_or(0))
    }

    fn table(&self, kind: &str, name: &str) -> Option<Table<'_>> {
        self.plan.root.get(kind)?.table().ok()?.get(name)?.table().ok()
    }

    fn libraries(&mut self) -> Result<(), Stop> {
        let options = &self.plan.options;
        line!(self, "MTLCompileOptions *options = [MTLCompileOptions new];");
        if let Some(version) = options.language_version.map(|version| version.to_string()) {
            let (major, minor) = version.trim_start_matches(char::is_alphabetic).split_once('.').unwrap_or_default();
            line!(self, "options.languageVersion = (MTLLanguageVersion)({major} << 16 | {minor});");
        }
        // The older property serves where it can, as the newer ones need macOS 15.
        match (options.math, options.math_functions) {
            (MathMode::Fast, MathFloatingPointFunctions::Fast) => {}
            (MathMode::Safe, MathFloatingPointFunctions::Precise) => line!(self, "options.fastMathEnabled = NO;"),
            (mode, functions) => {
                line!(self, "options.mathMode = MTLMathMode{mode:?};");
                line!(self, "options.mathFloatingPointFunctions = MTLMathFloatingPointFunctions{functions:?};");
            }
        }
        if self.plan.sources.iter().any(|path| path.extension().is_some_and(|end| end == "metallib" || end == "air")) {
            return refuse("a compiled library");
        }
        let texts = self.plan.sources.iter().map(|path| sources::flattened(path, options));
        let texts = texts.collect::<Result<Vec<_>, _>>().map_err(Stop::Failure)?;
        // Metal links no source string to another.
        for source in if self.sources_need_each_other()? { vec![texts.concat()] } else { texts } {
            line!(self, "compile({}, options);", literal(source.as_bytes()));
        }
        line!(self, "countFunctions();");
        Ok(())
    }

    fn sources_need_each_other(&self) -> Result<bool, Stop> {
        let Plan { sources: paths, options, steps, job, .. } = self.plan;
        if paths.len() == 1 {
            return Ok(false);
        }
        let device = Device::new(Options { device: job.device.options().device, ..Options::default() })?;
        let alone = paths.iter().map(|path| device.make_library_from_files(&[path], options));
        let alone = alone.collect::<Result<Vec<_>, _>>()?;
        let stands_alone = |kernel: &Specialized| {
            alone.iter().any(|library| {
                kernel.make(library, false).and_then(|it| device.make_compute_pipeline_state(&it)).is_ok()
            })
        };
        let mut calls = steps.iter().flat_map(|submission| &submission.steps).map(|step| &step.call);
        Ok(calls.any(|call| matches!(call, Call::Dispatch(dispatch) if !stands_alone(&dispatch.pipeline.kernel))))
    }

    /// The expression that makes a buffer.
    fn buffer(&self, label: &str, bytes: &[u8], options: &str) -> Result<String, Stop> {
        let given = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        if self.text.len() + 4 * given > 4 * MAX_DATA {
            return refuse("more than 256 MiB of data");
        }
        Ok(format!(
            "buffer({}, {}, {}, {given}, {options})",
            literal(label.as_bytes()),
            bytes.len(),
            literal(&bytes[..given])
        ))
    }

    /// Puts the real addresses and ids in the places of the marked ones.
    fn store_handles(&mut self, variable: &str, bytes: &[u8]) {
        for (at, name, offset) in self.plan.job.resources.marks_in(bytes) {
            let is_buffer = self.table("buffers", &name).is_some();
            let handle = if is_buffer { format!("gpuAddress + {offset}ull") } else { "gpuResourceID".into() };
            line!(self, "STORE({variable}.contents, {at}, {}.{handle});", self.named(&name));
        }
    }

    fn resources(&mut self) -> Result<(), Stop> {
        let all = &self.plan.job.resources.all;
        for (name, resource) in all {
            let variable = self.named(name);
            match resource {
                Resource::Buffer(typed) => {
                    let tracking = self
                        .table("buffers", name)
                        .and_then(|table| Some(table.get("hazard_tracking")?.name().ok()?.text == "untracked"));
                    let options = if tracking == Some(true) { "MTLResourceHazardTrackingModeUntracked" } else { "0" };
                    line!(self, "id<MTLBuffer> {variable} = {};", self.buffer(name, &typed.buffer.to_vec(), options)?);
                }
                Resource::Texture(texture) => self.texture(&variable, name, texture)?,
                Resource::Sampler(_) => self.sampler(&variable, name)?,
                Resource::Table(_) => return refuse("function tables"),
            }
        }
        for (name, resource) in all {
            if let Resource::Buffer(typed) = resource {
                self.store_handles(&self.named(name), &typed.buffer.to_vec());
            }
        }
        Ok(())
    }

    fn texture(&mut self, variable: &str, name: &str, texture: &Texture) -> Result<(), Stop> {
        let (it, descriptor) = (texture.descriptor(), format!("{variable}Descriptor"));
        line!(self, "MTLTextureDescriptor *{descriptor} = [MTLTextureDescriptor new];");
        let properties = [
            ("textureType", MTLTextureType::from(it.texture_type).0),
            ("pixelFormat", MTLPixelFormat::from(it.pixel_format).0),
            ("width", it.size.width),
            ("height", it.size.height),
            ("depth", it.size.depth),
            ("mipmapLevelCount", it.mipmap_level_count),
            ("arrayLength", it.array_length),
        ];
        properties.iter().for_each(|(property, value)| line!(self, "{descriptor}.{property} = {value};"));
        line!(self, "{descriptor}.usage = MTLTextureUsageShaderRead | MTLTextureUsageShaderWrite;");
        line!(self, "id<MTLTexture> {variable} = [device newTextureWithDescriptor:{descriptor}];");
        line!(self, "id<MTLBuffer> {variable}Pixels = {};", self.buffer(name, &textures::download(texture)?, "0")?);
        line!(self, "{variable}.label = {variable}Pixels.label;");
        line!(self, "copyPixels({variable}, {variable}Pixels, YES);");
        Ok(())
    }

    fn sampler(&mut self, variable: &str, name: &str) -> Result<(), Stop> {
        let it =
            self.table("samplers", name).map(|table| samplers::descriptor(&table)).transpose()?.unwrap_or_default();
        let descriptor = format!("{variable}Descriptor");
        line!(self, "MTLSamplerDescriptor *{descriptor} = [MTLSamplerDescriptor new];");
        let properties = [
            ("minFilter", MTLSamplerMinMagFilter::from(it.min_filter).0),
            ("magFilter", MTLSamplerMinMagFilter::from(it.mag_filter).0),
            ("mipFilter", MTLSamplerMipFilter::from(it.mip_filter).0),
            ("sAddressMode", MTLSamplerAddressMode::from(it.s_address_mode).0),
            ("tAddressMode", MTLSamplerAddressMode::from(it.t_address_mode).0),
            ("rAddressMode", MTLSamplerAddressMode::from(it.r_address_mode).0),
            ("borderColor", MTLSamplerBorderColor::from(it.border_color).0),
            ("compareFunction", MTLCompareFunction::from(it.compare_function).0),
            ("normalizedCoordinates", it.normalized_coordinates.into()),
            ("supportArgumentBuffers", 1),
        ];
        properties.iter().for_each(|(property, value)| line!(self, "{descriptor}.{property} = {value};"));
        for (property, level) in [("lodMinClamp", it.lod_min_clamp), ("lodMaxClamp", it.lod_max_clamp)] {
            line!(self, "{descriptor}.{property} = {:e};", level.clamp(f32::MIN, f32::MAX));
        }
        if it.reduction_mode != SamplerReductionMode::WeightedAverage {
            line!(self, "{descriptor}.reductionMode = MTLSamplerReductionMode{:?};", it.reduction_mode);
        }
        line!(self, "id<MTLSamplerState> {variable} = [device newSamplerStateWithDescriptor:{descriptor}];");
        Ok(())
    }

    /// Makes the pipeline, unless that is done, and gives its variable.
    fn pipeline(&mut self, Dispatch { pipeline, indirect, .. }: &Dispatch) -> Result<String, Stop> {
        let key = (pipeline.kernel.clone(), indirect.is_some(), pipeline.max_call_stack_depth);
        let known = self.pipelines.iter().position(|known| *known == key);
        let variable = format!("pipeline{}", known.unwrap_or(self.pipelines.len()));
        if pipeline.is_linked {
            return refuse("linked functions");
        } else if known.is_some() {
            return Ok(variable);
        }
        line!(self, "MTLFunctionConstantValues *{variable}Constants = [MTLFunctionConstantValues new];");
        for constant in pipeline.state.function().function_constants() {
            if let Some((index, bytes)) = key.0.constants.iter().find(|(index, _)| *index == constant.index) {
                let data_type = MTLDataType::from(&constant.data_type).0;
                line!(
                    self,
                    "[{variable}Constants setConstantValue:{} type:{data_type} atIndex:{index}];",
                    literal(bytes)
                );
            }
        }
        line!(self, "MTLComputePipelineDescriptor *{variable}Descriptor = [MTLComputePipelineDescriptor new];");
        line!(self, "{variable}Descriptor.supportIndirectCommandBuffers = {};", u8::from(key.1));
        key.2.inspect(|depth| line!(self, "{variable}Descriptor.maxCallStackDepth = {depth};"));
        let name = literal(key.0.name.as_bytes());
        line!(
            self,
            "id<MTLComputePipelineState> {variable} = pipeline({name}, {variable}Constants, {variable}Descriptor);"
        );
        self.pipelines.push(key);
        Ok(variable)
    }

    /// Writes what must be made beforehand, and gives the calls of the encoder.
    fn dispatch(&mut self, dispatch: &Dispatch, repeat: u64) -> Result<Vec<String>, Stop> {
        let (pipeline, is_indirect) = (self.pipeline(dispatch)?, dispatch.indirect.is_some());
        let (mut calls, mut used) = (vec![format!("setComputePipelineState:{pipeline}")], Vec::new());
        let set_buffer = if is_indirect { "setKernelBuffer" } else { "setBuffer" };
        for Binding { index, value, .. } in &dispatch.bindings {
            let mut unnamed = |bytes: &[u8]| -> Result<String, Stop> {
                let variable = format!("bytes{}", self.unnamed);
                self.unnamed += 1;
                line!(self, "id<MTLBuffer> {variable} = {};", self.buffer("", bytes, "0")?);
                self.store_handles(&variable, bytes);
                used.push(variable.clone());
                Ok(variable)
            };
            let call = match value {
                Value::Bytes(bytes, _) if !is_indirect => {
                    format!("setBytes:{}.contents length:{}", unnamed(bytes)?, bytes.len())
                }
                Value::Bytes(bytes, _) => format!("{set_buffer}:{} offset:0", unnamed(bytes)?),
                Value::ArgumentBuffer(buffer) => format!("{set_buffer}:{} offset:0", unnamed(&buffer.to_vec())?),
                Value::Buffer { buffer, offset } => {
                    format!("{set_buffer}:{} offset:{offset}", self.named(&buffer.label().unwrap_or_default()))
                }
                Value::ThreadgroupMemory(length) => format!("setThreadgroupMemoryLength:{length}"),
                Value::Texture(texture) => format!("setTexture:{}", self.named(&texture.label().unwrap_or_default())),
                Value::Sampler(sampler) => {
                    let is_it = |it: &Resource| matches!(it, Resource::Sampler(own) if own.gpu_resource_id() == sampler.gpu_resource_id());
                    let name =
                        self.plan.job.resources.all.iter().find(|(_, it)| is_it(it)).map_or("", |(name, _)| name);
                    format!("setSamplerState:{}", self.named(name))
                }
                Value::Table(_) | Value::Tensor(_) => return refuse("function tables or tensor arguments"),
            };
            calls.push(format!("{call} atIndex:{index}"));
        }
        let (grid, unit) = (&dispatch.grid, if dispatch.grid.counts_threads { "Threads" } else { "Threadgroups" });
        let mut launch =
            format!("ispatch{unit}:{} threadsPerThreadgroup:{}", size(grid.size), size(grid.threads_per_threadgroup));
        if is_indirect {
            let variable = format!("indirect{}", self.unnamed);
            self.unnamed += 1;
            line!(
                self,
                "MTLIndirectCommandBufferDescriptor *{variable}Descriptor = [MTLIndirectCommandBufferDescriptor new];"
            );
            line!(
                self,
                "{variable}Descriptor.commandTypes = MTLIndirectCommandTypeConcurrentDispatch{};",
                unit.trim_end_matches("Threadgroups")
            );
            line!(self, "{variable}Descriptor.inheritBuffers = {variable}Descriptor.inheritPipelineState = NO;");
            line!(self, "{variable}Descriptor.maxKernelBufferBindCount = 31;");
            line!(
                self,
                "id<MTLIndirectCommandBuffer> {variable} = [device newIndirectCommandBufferWithDescriptor:{variable}Descriptor maxCommandCount:1 options:0];"
            );
            for call in calls.drain(..).chain([format!("concurrentD{launch}")]) {
                line!(self, "[[{variable} indirectComputeCommandAtIndex:0] {call}];");
            }
            calls.extend(used.iter().map(|buffer| use_resource(buffer)));
            launch = format!("executeCommandsInBuffer:{variable} withRange:NSMakeRange(0, 1)");
        } else {
            launch.insert(0, 'd');
        }
        let repeated = if repeat == 1 { String::new() } else { format!("for (long i = 0; i < {repeat}; i++) ") };
        Ok(calls
            .iter()
            .map(|call| format!("[encoder {call}];"))
            .chain([format!("{repeated}[encoder {launch}];")])
            .collect())
    }

    fn fence(&mut self, name: &String) -> String {
        if !self.fences.contains(name) {
            line!(self, "id<MTLFence> fence{} = [device newFence];", self.fences.len());
            self.fences.push(name.clone());
        }
        format!("fence{}", self.fences.iter().position(|known| known == name).unwrap_or(0))
    }

    fn submission(&mut self, Submission { steps, repeat }: &Submission) -> Result<(), Stop> {
        let mut body = Vec::from(
            [
                "id<MTLCommandBuffer> commands = [queue commandBuffer];",
                "id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];",
            ]
            .map(String::from),
        );
        for step in steps {
            match &step.call {
                Call::Dispatch(dispatch) => body.extend(self.dispatch(dispatch, step.repeat)?),
                Call::Use(resources) => {
                    let used = resources.iter().filter(|(_, resource)| !matches!(resource, Resource::Sampler(_)));
                    body.extend(used.map(|(name, _)| format!("[encoder {}];", use_resource(&self.named(name)))));
                }
                Call::Encoder(kind) => {
                    let kind = if *kind == DispatchType::Serial { "Serial" } else { "Concurrent" };
                    body.push("[encoder endEncoding];".into());
                    body.push(format!(
                        "encoder = [commands computeCommandEncoderWithDispatchType:MTLDispatchType{kind}];"
                    ));
                }
                Call::Barrier => body.push("[encoder memoryBarrierWithScope:MTLBarrierScopeBuffers];".into()),
                Call::UpdateFence(name, _) => body.push(format!("[encoder updateFence:{}];", self.fence(name))),
                Call::WaitForFence(name, _) => body.push(format!("[encoder waitForFence:{}];", self.fence(name))),
            }
        }
        line!(self, "for (long round = 0; round < {repeat}; round++) @autoreleasepool {{");
        body.iter()
            .map(String::as_str)
            .chain(["[encoder endEncoding];", "finish(commands);"])
            .for_each(|call| line!(self, "    {call}"));
        line!(self, "}}");
        Ok(())
    }

    fn expectation(
        &mut self,
        Expectation { name, actual, wanted, start, tolerance }: &Expectation<'_>,
    ) -> Result<(), Stop> {
        let (mut variable, Tolerance { absolute, relative }) = (self.named(name.text), tolerance);
        let (length, start) = (actual.contents()?.map_or(0, |actual| actual.count() as usize), *start);
        let end = start.unwrap_or(0).saturating_add(wanted.count() as usize);
        if end > length || start.is_none() && end < length {
            return Err(name
                .mistake(format!("`{}` has a length of {length}, but {end} is expected", name.text))
                .into());
        }
        let (mut bytes, mut scalar, mut scale, mut first) =
            (wanted.bytes.clone(), wanted.scalar, 1.0, start.unwrap_or(0));
        if let Resource::Texture(texture) = actual {
            let format = texture.descriptor().pixel_format;
            let Some(stored) =
                stored_channel(format, tolerance).filter(|_| first.is_multiple_of(format.channel_count()))
            else {
                return refuse("a tolerance for packed pixels, or a `start` inside a pixel");
            };
            (bytes, (scalar, scale)) = (pixels::encode(wanted, format).map_err(|why| name.mistake(why))?, stored);
            first = first / format.channel_count() * format.bytes_per_pixel() / scalar.size() as usize;
            line!(self, "copyPixels({variable}, {variable}Pixels, NO);");
            variable += "Pixels";
        }
        let count = bytes.len() / scalar.size() as usize;
        line!(
            self,
            "expect({variable}, {scalar:?}, {first}, {}, {count}, {:e}, {relative:e});",
            literal(&bytes),
            absolute * scale
        );
        Ok(())
    }
}

fn use_resource(variable: &str) -> String {
    format!("useResource:{variable} usage:MTLResourceUsageRead | MTLResourceUsageWrite")
}

/// The type that a channel is stored as, and the number there for 1. Packed pixels can only be compared as bytes.
fn stored_channel(format: PixelFormat, tolerance: &Tolerance) -> Option<(Scalar, f64)> {
    let types = [
        ("8Unorm", Scalar::Uchar, 255.0),
        ("8Snorm", Scalar::Char, 127.0),
        ("8Uint", Scalar::Uchar, 1.0),
        ("8Sint", Scalar::Char, 1.0),
        ("16Unorm", Scalar::Ushort, 65535.0),
        ("16Snorm", Scalar::Short, 32767.0),
        ("16Uint", Scalar::Ushort, 1.0),
        ("16Sint", Scalar::Short, 1.0),
        ("16Float", Scalar::Half, 1.0),
        ("32Uint", Scalar::Uint, 1.0),
        ("32Sint", Scalar::Int, 1.0),
        ("32Float", Scalar::Float, 1.0),
    ];
    let plain =
        types.into_iter().find(|(name, ..)| format.name().contains(name)).map(|(_, scalar, scale)| (scalar, scale));
    plain.or((tolerance.absolute == 0.0 && tolerance.relative == 0.0).then_some((Scalar::Uchar, 1.0)))
}
