//! Visible functions, function tables and dynamic libraries.

use metal_assay::{
    CompileOptions, ComputeCommandEncoder, ComputePipelineDescriptor, ComputePipelineState, Device, DynamicLibrary,
    Error, Finding, Function, FunctionConstantValues, FunctionDescriptor, Kind, LinkedFunctions, ResourceUsage,
    Severity, VisibleFunctionTable,
};

use crate::harness::{Gpu, assert_clean, assert_same};

const THREADS: usize = 40;
const SOURCE: &str = "using Table = visible_function_table<int(int)>;
    constant int factor [[function_constant(0)]];
    [[visible]] int negate(int x) { return -x; }
    [[visible]] int scale(int x) { return factor * x; }
    [[visible]] uint unsigned_twin(uint x) { return x; }
    [[visible]] int overrun(int x) { int a[4] = {1, 2, 3, 4}; return a[x]; }
    kernel void each(device int* out, Table table, uint i [[thread_position_in_grid]]) { out[i] = table[i % 3](i); }
    struct Arguments { int bias; Table tables[2]; };
    kernel void guarded(device int* out, constant Arguments& given, uint i [[thread_position_in_grid]]) {
        Table table = given.tables[i % 2];
        auto f = table.empty() ? nullptr : table[i / 2 % table.size()];
        out[i] = is_null_visible_function_table(table) ? -1 : is_null_function_pointer(f) ? given.bias : f(i);
    }
    kernel void idle(device int* out) {}";

fn described(gpu: &Gpu, name: &str, change: impl FnOnce(&mut FunctionDescriptor)) -> Function {
    let mut descriptor = FunctionDescriptor { name: name.into(), ..Default::default() };
    change(&mut descriptor);
    gpu.library.make_function_with_descriptor(&descriptor).unwrap()
}

fn plain(gpu: &Gpu, name: &str) -> Function {
    described(gpu, name, |_| {})
}

fn binary(gpu: &Gpu, name: &str) -> Function {
    described(gpu, name, |descriptor| descriptor.compile_to_binary = true)
}

fn scale_by(gpu: &Gpu, factor: i32) -> Function {
    described(gpu, "scale", |descriptor| {
        descriptor.specialized_name = Some(format!("scale_by_{factor}"));
        descriptor.constant_values.set_at_index(&[factor], 0);
        descriptor.compile_to_binary = true;
    })
}

fn try_pipeline(
    gpu: &Gpu,
    kernel: &str,
    change: impl FnOnce(&mut ComputePipelineDescriptor),
) -> Result<ComputePipelineState, Error> {
    let mut descriptor = ComputePipelineDescriptor::default();
    change(&mut descriptor);
    gpu.device.make_compute_pipeline_state_with_descriptor(&plain(gpu, kernel), &descriptor)
}

fn pipeline(gpu: &Gpu, kernel: &str, functions: &[Function]) -> ComputePipelineState {
    try_pipeline(gpu, kernel, |descriptor| descriptor.linked_functions.functions = functions.to_vec()).unwrap()
}

fn table(pipeline: &ComputePipelineState, length: usize, functions: &[Function]) -> VisibleFunctionTable {
    let table = pipeline.make_visible_function_table(length).unwrap();
    for (index, function) in functions.iter().enumerate() {
        table.set_function(Some(&pipeline.function_handle(function).unwrap()), index).unwrap();
    }
    table
}

fn run(
    gpu: &Gpu,
    pipeline: &ComputePipelineState,
    bind: impl FnOnce(&ComputeCommandEncoder),
) -> (Vec<i32>, Vec<Finding>) {
    let out = gpu.zeros::<i32>(THREADS);
    let findings = gpu.submit(|encoder| {
        encoder.set_compute_pipeline_state(pipeline);
        encoder.set_buffer(&out, 0, 0);
        bind(encoder);
        encoder.dispatch_threads(THREADS, 32);
    });
    (out.to_vec(), findings)
}

fn run_with(gpu: &Gpu, pipeline: &ComputePipelineState, table: &VisibleFunctionTable) -> (Vec<i32>, Vec<Finding>) {
    run(gpu, pipeline, |encoder| encoder.set_visible_function_table(table, 1))
}

#[track_caller]
fn gives((got, findings): (Vec<i32>, Vec<Finding>), want: impl Fn(i32) -> i32) {
    assert_clean(&findings);
    assert_same("out", &got, (0..THREADS as i32).map(want));
}

#[track_caller]
fn only<'a>(findings: &'a [Finding], kind: Kind, message: &str) -> &'a Finding {
    let [finding] = findings else { panic!("{findings:#?}") };
    assert!(finding.kind == kind && finding.message.contains(message), "{finding}");
    finding
}

#[track_caller]
fn fails<T>(result: Result<T, Error>, kind: Kind, message: &str) {
    let Err(Error::Findings(findings)) = result else { panic!("no finding says: {message}") };
    only(&findings, kind, message);
}

#[test]
fn lanes_call_different_entries_and_each_has_its_own_constants() {
    let gpu = Gpu::new(SOURCE);
    let functions = [scale_by(&gpu, 3), plain(&gpu, "negate"), scale_by(&gpu, 10)];
    let pipeline = pipeline(&gpu, "each", &functions);
    let table = table(&pipeline, 3, &functions);
    gives(run_with(&gpu, &pipeline, &table), |i| [3, -1, 10][i as usize % 3] * i);
    table.set_function(pipeline.function_handle(&functions[1]).as_ref(), 2).unwrap();
    gives(run_with(&gpu, &pipeline, &table), |i| [3, -1, -1][i as usize % 3] * i);
    fails(table.set_function(None, 3), Kind::ApiMisuse, "entry 3");
}

#[test]
fn a_table_in_an_argument_buffer_must_be_resident() {
    let gpu = Gpu::new(SOURCE);
    let functions = [plain(&gpu, "negate")];
    let pipeline = pipeline(&gpu, "guarded", &functions);
    let table = table(&pipeline, 2, &functions);
    let arguments = gpu.buffer(&[77, table.gpu_resource_id(), 0]);
    let resident = run(&gpu, &pipeline, |encoder| {
        encoder.set_buffer(&arguments, 0, 1);
        encoder.use_resource(&table, ResourceUsage::Read);
    });
    gives(resident, |i| [-i, -1, 77, -1][i as usize % 4]);
    let (_, findings) = run(&gpu, &pipeline, |encoder| encoder.set_buffer(&arguments, 0, 1));
    assert_eq!(findings[0].kind, Kind::NotResident);
}

#[test]
fn an_entry_that_cannot_be_called_is_named_and_gives_zero() {
    let gpu = Gpu::new(SOURCE);
    let functions = ["negate", "negate", "unsigned_twin"].map(|name| plain(&gpu, name));
    let (own, other) = (pipeline(&gpu, "each", &functions[1..]), pipeline(&gpu, "each", &functions[1..]));
    let foreign = table(&own, 3, &functions[..2]);
    foreign.set_function(other.function_handle(&functions[0]).as_ref(), 2).unwrap();
    for (table, message) in [
        (table(&own, 3, &functions[..2]), "entry 2 of `ops`, which is null"),
        (table(&own, 2, &functions[..2]), "entry 2 of `ops`, which is out of range: the table has 2"),
        (table(&own, 3, &functions), "`unsigned_twin`, a function of another type"),
        (foreign, "from another pipeline"),
    ] {
        table.set_label("ops");
        let (got, findings) = run_with(&gpu, &own, &table);
        let finding = only(&findings, Kind::InvalidCall, message);
        assert_eq!((finding.position().unwrap().line, finding.count, finding.is_error()), (7, 13, true));
        assert_same(message, &got, (0..THREADS as i32).map(|i| if i % 3 == 2 { 0 } else { -i }));
    }
}

#[test]
fn a_callee_is_checked_like_any_other_code() {
    let gpu = Gpu::new(SOURCE);
    let overrun = plain(&gpu, "overrun");
    let pipeline = pipeline(&gpu, "each", std::slice::from_ref(&overrun));
    let (_, findings) = run_with(&gpu, &pipeline, &table(&pipeline, 3, &vec![overrun; 3]));
    let lines: Vec<_> = only(&findings, Kind::OutOfBounds, "`a`").locations.iter().map(|at| at.position.line).collect();
    assert_eq!(lines[..2], [6, 7]);
}

#[test]
fn a_table_and_a_buffer_do_not_stand_for_each_other() {
    let gpu = Gpu::new(SOURCE);
    let pipeline = pipeline(&gpu, "each", &[]);
    let (buffer, table) = (gpu.zeros::<u64>(8), table(&pipeline, 3, &[]));
    only(
        &run(&gpu, &pipeline, |encoder| encoder.set_buffer(&buffer, 0, 1)).1,
        Kind::InvalidBinding,
        "is given a buffer",
    );
    let both =
        |encoder: &ComputeCommandEncoder| (0..2).for_each(|index| encoder.set_visible_function_table(&table, index));
    only(&run(&gpu, &pipeline, both).1, Kind::InvalidBinding, "is given a function table");
}

#[test]
fn added_binary_functions_leave_earlier_handles_valid() {
    let gpu = Gpu::new(SOURCE);
    let (negate, added) = (binary(&gpu, "negate"), [scale_by(&gpu, 5)]);
    let make = |supports| {
        try_pipeline(&gpu, "each", |descriptor| {
            descriptor.linked_functions.binary_functions = vec![negate.clone()];
            descriptor.support_adding_binary_functions = supports;
        })
        .unwrap()
    };
    let first = make(true);
    let table = table(&first, 3, &vec![negate.clone(); 2]);
    let second = first.make_compute_pipeline_state_with_additional_binary_functions(&added).unwrap();
    assert!(first.function_handle(&added[0]).is_none());
    table.set_function(second.function_handle(&added[0]).as_ref(), 2).unwrap();
    gives(run_with(&gpu, &second, &table), |i| [-1, -1, 5][i as usize % 3] * i);
    assert_clean(&gpu.device.report().findings);
    only(&run_with(&gpu, &first, &table).1, Kind::InvalidCall, "another pipeline");
    fails(
        make(false).make_compute_pipeline_state_with_additional_binary_functions(&added),
        Kind::ApiMisuse,
        "does not support",
    );
}

#[test]
fn a_binary_function_that_nothing_calls_is_a_warning() {
    let gpu = Gpu::new(SOURCE);
    try_pipeline(&gpu, "idle", |descriptor| {
        descriptor.linked_functions.binary_functions = vec![binary(&gpu, "negate")]
    })
    .unwrap();
    let report = gpu.device.report();
    assert_eq!(only(&report.findings, Kind::ApiMisuse, "no way to call it").severity, Severity::Warning);
}

#[test]
fn wrong_lists_of_functions_are_refused() {
    let gpu = Gpu::new(SOURCE);
    let link = |functions: &[&str], binary_functions: &[&str]| {
        let [functions, binary_functions] =
            [functions, binary_functions].map(|names| names.iter().map(|name| plain(&gpu, name)).collect());
        let linked = LinkedFunctions { functions, binary_functions, ..Default::default() };
        try_pipeline(&gpu, "each", |descriptor| descriptor.linked_functions = linked)
    };
    fails(link(&["idle"], &[]), Kind::ApiMisuse, "it is a kernel");
    fails(link(&["negate", "negate"], &[]), Kind::ApiMisuse, "two linked functions");
    fails(link(&[], &["negate"]), Kind::ApiMisuse, "not compiled to binary");
    fails(link(&["scale"], &[]), Kind::CompileError, "`factor`, which has no value");
    fails(try_pipeline(&gpu, "negate", |_| {}), Kind::ApiMisuse, "is a visible function");
}

#[test]
fn calls_through_tables_nest_as_deep_as_the_pipeline_allows() {
    let gpu = Gpu::new(
        "struct Chain { visible_function_table<int(Chain, int)> table; };
        [[visible]] int down(Chain chain, int n) { return n ? 2 * chain.table[n % 2](chain, n - 1) : 1; }
        [[visible]] int add(Chain chain, int n) { return 3 + chain.table[0](chain, n); }
        kernel void each(device int* out, visible_function_table<int(Chain, int)> table, uint i [[thread_position_in_grid]]) {
            out[i] = table[0](Chain{table}, i % 4);
        }",
    );
    let functions = ["down", "add"].map(|name| plain(&gpu, name));
    let run_at = |depth| {
        let pipeline = try_pipeline(&gpu, "each", |descriptor| {
            descriptor.linked_functions.functions = functions.to_vec();
            descriptor.max_call_stack_depth = depth;
        })
        .unwrap();
        run_with(&gpu, &pipeline, &table(&pipeline, 2, &functions))
    };
    // From 3 the chain is down, add, down, down, add, down.
    gives(run_at(6), |i| [1, 8, 16, 38][i as usize % 4]);
    let (_, findings) = run_at(5);
    assert_eq!(only(&findings, Kind::InvalidCall, "`maxCallStackDepth` of 5").count, 10);
}

const CALLER: &str = "struct Pair { int low, high; };
    [[visible]] extern Pair split(float2 v, thread int& calls);
    kernel void each(device int* out, uint i [[thread_position_in_grid]]) {
        int calls = 0;
        Pair pair = split(float2(i, 7), calls);
        out[i] = pair.low + pair.high + calls;
    }";

#[test]
fn a_private_function_is_called_by_name_and_has_no_handle() {
    let gpu = Gpu::new(CALLER);
    let define = |parameters: &str| {
        let source = format!(
            "struct Pair {{ int low, high; }};
            uint position [[thread_position_in_grid]];
            [[visible]] Pair split({parameters}) {{ ++calls; return {{int(v.x * v.y), int(position) * 1000}}; }}"
        );
        gpu.device.make_library(&source, &CompileOptions::default()).unwrap().make_function("split").unwrap()
    };
    let link = |function: &Function| {
        try_pipeline(&gpu, "each", |descriptor| descriptor.linked_functions.private_functions = vec![function.clone()])
    };
    let split = define("float2 v, thread int& calls");
    let pipeline = link(&split).unwrap();
    assert!(pipeline.function_handle(&split).is_none());
    gives(run(&gpu, &pipeline, |_| {}), |i| 1007 * i + 1);

    gpu.library.check(&FunctionConstantValues::new()).unwrap();
    fails(link(&define("half2 v, thread int& calls")), Kind::CompileError, "other parameters");
    fails(try_pipeline(&gpu, "each", |_| {}), Kind::CompileError, "`split` is declared, but never defined");
}

fn dynamic(device: &Device, source: &str, libraries: &[DynamicLibrary]) -> DynamicLibrary {
    let options = CompileOptions {
        install_name: Some("lib.metallib".into()),
        libraries: libraries.to_vec(),
        ..Default::default()
    };
    device.make_dynamic_library(&device.make_library(source, &options).unwrap()).unwrap()
}

#[test]
fn preloaded_libraries_come_before_those_compiled_against() {
    let device = Gpu::new("").device;
    let base = dynamic(
        &device,
        "extern constant int offsets[2] = {100, 200}; static int own() { return 1; } int unit() { return own(); }",
        &[],
    );
    let middle = "extern constant int offsets[2]; int unit(); static int own() { return 2; }
        namespace ops { int shift(int x) { return offsets[x % 2] + own() * unit() * x; } }";
    let options = CompileOptions { libraries: vec![dynamic(&device, middle, &[base])], ..Default::default() };
    let source = "namespace ops { extern int shift(int); }
        kernel void each(device int* out, uint i [[thread_position_in_grid]]) { out[i] = ops::shift(i); }";
    let gpu = Gpu { library: device.make_library(source, &options).unwrap(), device };
    gives(run(&gpu, &pipeline(&gpu, "each", &[]), |_| {}), |i| 100 + i % 2 * 100 + 2 * i);

    let preloaded = vec![dynamic(&gpu.device, "int unit() { return 5; }", &[])];
    let replaced = try_pipeline(&gpu, "each", |descriptor| descriptor.preloaded_libraries = preloaded).unwrap();
    gives(run(&gpu, &replaced, |_| {}), |i| 100 + i % 2 * 100 + 10 * i);
    fails(gpu.device.make_dynamic_library(&gpu.library), Kind::ApiMisuse, "without an install name");
}

#[test]
fn code_of_metal_4_1_links_only_with_its_own_kind() {
    let gpu = Gpu::new(SOURCE);
    let link = |version: &str| {
        let options = CompileOptions { language_version: version.parse().ok(), ..CompileOptions::default() };
        let library = gpu.device.make_library("[[visible]] int same(int x) { return x; }", &options).unwrap();
        let function = library.make_function("same").unwrap();
        try_pipeline(&gpu, "each", |descriptor| descriptor.linked_functions.functions = vec![function])
    };
    link("metal4.0").unwrap();
    assert!(link("metal4.1").is_err_and(|error| error.to_string().contains("links code of Metal 4.1 with")));
}
