//! Binary libraries, from made-up AIR. `tests/corpora` has Apple's own.

mod damage;
mod functions;
mod linking;
mod textures;

use assay_llvm::{Context, Module};
use assay_testing::metallib;
use metal_assay::{Device, Error, Kind, Layout, Options, ResourceUsage, Scalar};

use crate::harness::{Gpu, assert_clean, assert_same, places, succeed};

const REVERSE: &str = include_str!("../../../../../tests/air/reverse.ll");

fn bitcode(assembly: &str) -> Vec<u8> {
    Module::from_text(&Context::default(), assembly).unwrap_or_else(|error| panic!("{error}")).bitcode()
}

fn open(name: &str, assembly: &str) -> Gpu {
    let device = Device::new(places::with_chosen_engine(Options::default())).unwrap();
    Gpu { library: succeed(device.make_library_with_data(&metallib(&[(name, &bitcode(assembly))]))), device }
}

/// The kernel `k`. It takes `%data` at buffer index 0, its position `%i`, and these parameters with their metadata.
fn kernel(parameters: &[(&str, &str)], body: &str, rest: &str) -> Gpu {
    open("k", &kernel_text(parameters, body, rest))
}

fn kernel_text(parameters: &[(&str, &str)], body: &str, rest: &str) -> String {
    let first = [
        (
            "ptr addrspace(1) %data",
            r#"!"air.buffer", !"air.location_index", i32 0, i32 1, !"air.arg_type_name", !"void""#,
        ),
        ("i32 %i", r#"!"air.thread_position_in_grid""#),
    ];
    let all = || first.iter().chain(parameters);
    let nodes =
        Vec::from_iter(all().zip(0..).map(|((_, fields), place)| format!("!{{i32 {place}, {fields}}}"))).join(", ");
    let parameters = Vec::from_iter(all().map(|(parameter, _)| *parameter)).join(", ");
    format!(
        "define void @k({parameters}) {{\nstart:\n{body}\nret void\n}}\n{rest}\n!air.kernel = !{{!0}}\n!0 = !{{ptr @k, !{{}}, !{{{nodes}}}}}"
    )
}

fn quoted(position: &metal_assay::Position) -> String {
    std::fs::read_to_string(&position.file).unwrap().lines().nth(position.line as usize - 1).unwrap().trim().to_owned()
}

#[test]
fn a_kernel_runs_and_the_summary_names_what_is_not_checked() {
    let gpu = open("reverse", REVERSE);
    let values = gpu.buffer(&Vec::from_iter((0..64).map(|i| i as f32)));
    gpu.kernel("reverse").buffer(&values).value(2f32).threads(64, 64);
    assert_same("values", &values.to_vec::<f32>(), (0..64).rev().map(|i| i as f32 * 2.0));
    assert!(gpu.device.report().to_human(false).contains("not checked in binary libraries: subscripts"));
}

#[test]
fn an_overrun_names_the_argument_and_quotes_the_disassembly() {
    let gpu = open("reverse", REVERSE);
    let findings = gpu.kernel("reverse").input(&[0f32; 60]).value(2f32).findings(64, 64);
    assert_eq!((findings[0].kind, findings[0].buffer.as_deref()), (Kind::OutOfBounds, Some("values")));
    assert!(quoted(findings[0].position().unwrap()).starts_with("%value = load float"));
}

#[test]
fn a_missing_barrier_is_a_race_in_the_variable() {
    let gpu = open("reverse", &REVERSE.replace("tail call void @air.wg.barrier(i32 2, i32 1)", ""));
    let findings = gpu.kernel("reverse").input(&[1f32; 64]).value(2f32).findings(64, 64);
    let race = findings.iter().find(|finding| finding.kind == Kind::DataRace).unwrap();
    assert!(race.is_error() && race.message.contains("`tile"), "{race}");
}

#[test]
fn threads_at_different_barriers_diverge_but_a_merged_return_does_not() {
    let barrier = "call void @air.wg.barrier(i32 1, i32 1)";
    for (other_side, kinds) in [("", &[][..]), (barrier, &[Kind::BarrierDivergence])] {
        // The store was written twice: before an early `return`, and at the end.
        let body = format!(
            "%is_inside = icmp ult i32 %i, 32
            br i1 %is_inside, label %inside, label %outside
            outside:
              {other_side}
              br label %end
            inside:
              {barrier}
              %sum = call i32 @air.simd_sum.u.i32(i32 %i)
              br label %end
            end:
              %value = phi i32 [%sum, %inside], [0, %outside]
              %own = getelementptr i32, ptr addrspace(1) %data, i32 %i
              store i32 %value, ptr addrspace(1) %own"
        );
        let gpu = kernel(&[], &body, "declare void @air.wg.barrier(i32, i32)\ndeclare i32 @air.simd_sum.u.i32(i32)");
        assert_eq!(Vec::from_iter(gpu.kernel("k").input(&[0u32; 64]).findings(64, 64).iter().map(|it| it.kind)), kinds);
    }
}

#[test]
fn a_product_that_became_a_shift_still_overflows() {
    let body = "%x = load i32, ptr addrspace(1) %data\n%y = shl nsw i32 %x, 12\nstore i32 %y, ptr addrspace(1) %data";
    let gpu = kernel(&[], body, "");
    assert_clean(&gpu.kernel("k").input(&[-(1i32 << 19)]).findings(1, 1));
    assert_eq!(gpu.kernel("k").input(&[1i32 << 19]).findings(1, 1)[0].kind, Kind::IntegerOverflow);
}

#[test]
fn function_constants_reach_the_kernel_through_its_initialiser() {
    let rest = r#"
        @given = internal addrspace(2) externally_initialized constant <2 x i32> undef, section "air.fc_initializer"
        @_ZL4size = internal addrspace(2) global i32 undef
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @start, ptr null }]
        define internal void @start() section "air.static_init" {
          %is_given = call i1 @air.is_function_constant_defined(ptr addrspace(2) @given)
          %both = load <2 x i32>, ptr addrspace(2) @given
          %second = extractelement <2 x i32> %both, i32 1
          %size = select i1 %is_given, i32 %second, i32 9
          store i32 %size, ptr addrspace(2) @_ZL4size
          ret void
        }
        declare i1 @air.is_function_constant_defined(ptr addrspace(2))
        !air.function_constants = !{!1}
        !1 = !{ptr addrspace(2) @given, !"uint2", !"size", i32 7, i1 false}"#;
    let gpu =
        kernel(&[], "%size = load i32, ptr addrspace(2) @_ZL4size\nstore i32 %size, ptr addrspace(1) %data", rest);
    let out = gpu.zeros::<u32>(1);
    gpu.kernel("k").buffer(&out).threads(1, 1);
    assert_eq!(out.to_vec::<u32>(), [9]);
    gpu.kernel("k").constant(7, [3u32, 4]).buffer(&out).threads(1, 1);
    assert_eq!(out.to_vec::<u32>(), [4]);
    let function = succeed(gpu.library.make_function("k"));
    let declared = &function.function_constants()[0];
    assert_eq!((declared.name.as_str(), &declared.data_type.layout), ("size", &Layout::Vector(Scalar::Uint, 2)));
}

#[test]
fn an_argument_buffer_is_encoded_by_its_ids_and_needs_residency() {
    let argument = r#"!"air.indirect_buffer", !"air.buffer_size", i32 16, !"air.location_index", i32 1, i32 1, !"air.read",
        !"air.struct_type_info", !{
            i32 0, i32 4, i32 0, !"uint", !"index", !"air.indirect_argument",
                !{i32 0, !"air.indirect_constant", !"air.location_index", i32 2, i32 1},
            i32 8, i32 8, i32 0, !"uint", !"table", !"air.indirect_argument",
                !{i32 1, !"air.buffer", !"air.location_index", i32 5, i32 1, !"air.read", !"air.arg_type_size", i32 4, !"air.arg_type_name", !"uint"}},
        !"air.arg_type_size", i32 16, !"air.arg_type_align_size", i32 8, !"air.arg_type_name", !"Lookup""#;
    let body = "%index = load i32, ptr addrspace(2) %lookup
        %member = getelementptr i8, ptr addrspace(2) %lookup, i32 8
        %table = load ptr addrspace(1), ptr addrspace(2) %member
        %entry = getelementptr i32, ptr addrspace(1) %table, i32 %index
        %value = load i32, ptr addrspace(1) %entry
        store i32 %value, ptr addrspace(1) %data";
    let gpu = kernel(&[("ptr addrspace(2) %lookup", argument)], body, "");
    let arguments = succeed(succeed(gpu.library.make_function("k")).make_argument_encoder(1));
    let (lookup, table, out) = (gpu.zeros::<u8>(16), gpu.buffer(&[10u32, 20, 30]), gpu.zeros::<u32>(1));
    arguments.set_argument_buffer(&lookup, 0);
    arguments.set_constant_data(&[2u32], 2);
    arguments.set_buffer(&table, 0, 5);
    assert_eq!(gpu.kernel("k").buffer(&out).buffer(&lookup).findings(1, 1)[0].kind, Kind::NotResident);
    let launch = gpu.kernel("k").buffer(&out).buffer(&lookup);
    launch.encoder.use_resource(&table, ResourceUsage::Read);
    launch.threads(1, 1);
    assert_eq!(out.to_vec::<u32>(), [30]);
}

#[test]
fn what_cannot_run_is_refused_by_name() {
    let cases = [
        ("air.get_extent_private_tensor.i32", "Metal 4 tensors"),
        ("air.no_such_thing.i32", "the AIR function `air.no_such_thing.i32`"),
        ("air.fma.f32", "the AIR function `air.fma.f32`"),
        ("air.atomic.global.add.u.i32", "the AIR function `air.atomic.global.add.u.i32`"),
        ("_Z6helperi", "need `helper` from another"),
        ("__assay_lane", "the symbol `__assay_lane`"),
    ];
    for (symbol, feature) in cases {
        let gpu = kernel(&[], &format!("call i32 @{symbol}(i32 %i)"), &format!("declare i32 @{symbol}(i32)"));
        let error = gpu.library.make_function("k").unwrap_err();
        assert!(matches!(&error, Error::Unsupported { .. }) && error.to_string().contains(feature), "{error}");
    }
}
