//! Visible functions and function tables in binary libraries.

use metal_assay::{ComputePipelineDescriptor, ComputePipelineState, Error, Finding, Function, Kind};

use super::{bitcode, kernel};
use crate::harness::{Gpu, assert_clean, assert_same, succeed};

const FUNCTIONS: &str = "define i32 @negate(<2 x i32> %x) {
      %first = extractelement <2 x i32> %x, i32 0
      %result = sub i32 0, %first
      ret i32 %result
    }
    define i32 @larger(<2 x i32> %x) {
      %first = extractelement <2 x i32> %x, i32 0
      %second = extractelement <2 x i32> %x, i32 1
      %result = call i32 @air.max.s.i32(i32 %first, i32 %second)
      ret i32 %result
    }
    declare i32 @air.max.s.i32(i32, i32)
    !air.visible = !{!0, !1}
    !0 = !{ptr @negate, !{}, !{}}
    !1 = !{ptr @larger, !{}, !{}}";

/// The kernel stores what `call` makes of its position and the number 5.
fn calling(parameters: &[(&str, &str)], call: &str, declarations: &str) -> Gpu {
    let body = format!(
        "%x = insertelement <2 x i32> <i32 0, i32 5>, i32 %i, i32 0
        {call}
        %own = getelementptr i32, ptr addrspace(1) %data, i32 %i
        store i32 %value, ptr addrspace(1) %own"
    );
    kernel(parameters, &body, declarations)
}

fn visible(gpu: &Gpu, name: &str) -> Function {
    succeed(succeed(gpu.device.make_library_with_data(&bitcode(FUNCTIONS))).make_function(name))
}

fn pipeline(gpu: &Gpu, functions: &[Function]) -> Result<ComputePipelineState, Error> {
    let mut descriptor = ComputePipelineDescriptor::default();
    descriptor.linked_functions.functions = functions.to_vec();
    gpu.device.make_compute_pipeline_state_with_descriptor(&succeed(gpu.library.make_function("k")), &descriptor)
}

/// Runs eight threads, with these functions in a table of this length.
fn run(gpu: &Gpu, functions: &[Function], length: usize) -> (Vec<i32>, Vec<Finding>) {
    let (pipeline, out) = (succeed(pipeline(gpu, functions)), gpu.zeros::<i32>(8));
    let table = succeed(pipeline.make_visible_function_table(length));
    for (index, function) in functions.iter().enumerate() {
        succeed(table.set_function(pipeline.function_handle(function).as_ref(), index));
    }
    let findings = gpu.submit(|encoder| {
        encoder.set_compute_pipeline_state(&pipeline);
        encoder.set_buffer(&out, 0, 0);
        encoder.set_visible_function_table(&table, 1);
        encoder.dispatch_threads(8, 8);
    });
    (out.to_vec(), findings)
}

#[test]
fn a_kernel_calls_through_a_table_and_an_empty_entry_is_reported() {
    let gpu = calling(
        &[(
            "ptr addrspace(1) %table",
            r#"!"air.visible_function_table", !"air.location_index", i32 1, i32 1, !"air.arg_name", !"table""#,
        )],
        "%size = call i32 @air.get_size_visible_function_table(ptr addrspace(1) %table)
        %index = urem i32 %i, %size
        %f = call ptr @air.get_function_pointer_visible_function_table(ptr addrspace(1) %table, i32 %index)
        %value = call i32 %f(<2 x i32> %x)",
        "declare i32 @air.get_size_visible_function_table(ptr addrspace(1))
        declare ptr @air.get_function_pointer_visible_function_table(ptr addrspace(1), i32)",
    );
    let functions = ["negate", "larger"].map(|name| visible(&gpu, name));
    let (values, findings) = run(&gpu, &functions, 2);
    assert_clean(&findings);
    assert_same("values", &values, [0, 5, -2, 5, -4, 5, -6, 7]);
    let finding = run(&gpu, &functions, 3).1.remove(0);
    assert!(finding.kind == Kind::InvalidCall && finding.to_string().contains("entry 2"), "{finding}");
}

#[test]
fn a_kernel_calls_a_linked_function_by_name() {
    let gpu = calling(
        &[],
        "%value = call i32 @larger.MTL_VISIBLE_FN_REF(<2 x i32> %x)",
        r#"declare i32 @larger.MTL_VISIBLE_FN_REF(<2 x i32>) section "air.externally_defined""#,
    );
    succeed(gpu.library.check(&Default::default()));
    assert_same("values", &run(&gpu, &[visible(&gpu, "larger")], 1).0, (0..8).map(|i| i.max(5)));
    let missing = pipeline(&gpu, &[visible(&gpu, "negate")]).err().unwrap();
    assert!(matches!(missing, Error::Findings(_)) && missing.to_string().contains("`larger`"), "{missing}");

    let source = "[[visible]] int larger(metal::int2 x) { return x.y; }";
    let from_source = succeed(succeed(gpu.device.make_library(source, &Default::default())).make_function("larger"));
    assert!(matches!(pipeline(&gpu, &[from_source]), Err(Error::Unsupported { .. })));
}
