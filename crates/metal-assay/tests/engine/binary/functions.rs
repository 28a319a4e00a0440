//! The values of AIR's functions, and of the instructions that only optimised code has.

use super::kernel;
use crate::harness::assert_same;

/// Runs code in which `%in` is the first four words, and gives the first four afterwards, which `%out` is stored to.
fn words(input: [u32; 4], body: &str, declarations: &str) -> Vec<u32> {
    let body =
        format!("%in = load <4 x i32>, ptr addrspace(1) %data\n{body}\nstore <4 x i32> %out, ptr addrspace(1) %data");
    let gpu = kernel(&[], &body, declarations);
    let data = gpu.buffer(&input);
    gpu.kernel("k").buffer(&data).threads(1, 1);
    data.to_vec()
}

#[test]
fn the_sign_in_a_name_decides_what_integers_mean() {
    let input = [1, u32::MAX, 7, 1 << 31];
    let of = |name: &str| {
        let call = format!("%out = call <4 x i32> @air.{name}.v4i32(<4 x i32> %in, <4 x i32> splat (i32 4))");
        words(input, &call, &format!("declare <4 x i32> @air.{name}.v4i32(<4 x i32>, <4 x i32>)"))
    };
    assert_eq!(of("max.u"), input.map(|x| x.max(4)));
    assert_eq!(of("max.s"), input.map(|x| (x as i32).max(4) as u32));
    assert_eq!(of("mul_hi.s"), input.map(|x| ((i64::from(x as i32) * 4) >> 32) as u32));
}

#[test]
fn conversions_saturate_and_compare_with_zero() {
    let input = [-1.5f32, 0.0, 3e9, 0.25];
    let body = |to: &str, then: &str| {
        format!("%reals = bitcast <4 x i32> %in to <4 x float>\n%made = call {to}(<4 x float> %reals)\n%out = {then}")
    };
    let to_int = "<4 x i32> @air.convert.s.v4i32.f.v4f32";
    let got = words(
        input.map(f32::to_bits),
        &body(to_int, "freeze <4 x i32> %made"),
        &format!("declare {to_int}(<4 x float>)"),
    );
    assert_eq!(got, input.map(|x| x as i32 as u32));
    let to_bool = "<4 x i1> @air.convert.u.v4i1.f.v4f32";
    let widened = "zext <4 x i1> %made to <4 x i32>";
    assert_eq!(
        words(input.map(f32::to_bits), &body(to_bool, widened), &format!("declare {to_bool}(<4 x float>)")),
        [1, 0, 1, 1]
    );
}

#[test]
fn a_vector_gives_its_bits_to_a_number_and_back() {
    let body = "%halves = bitcast <4 x i32> %in to <2 x i64>
        %first = extractelement <2 x i64> %halves, i32 0
        %turned = call i64 @llvm.fshl.i64(i64 %first, i64 %first, i64 8)
        %bytes = bitcast i64 %turned to <8 x i8>
        %picked = shufflevector <8 x i8> %bytes, <8 x i8> poison, <4 x i32> <i32 0, i32 1, i32 4, i32 7>
        %word = bitcast <4 x i8> %picked to i32
        %place = extractelement <4 x i32> %in, i32 2
        %out = insertelement <4 x i32> %in, i32 %word, i32 %place";
    assert_eq!(words([0x4433_2211, 0x8877_6655, 3, 0], body, ""), [0x4433_2211, 0x8877_6655, 3, 0x7744_1188]);
}

#[test]
fn second_results_and_packed_pixels() {
    let body = "%exponents = alloca <4 x i32>
        %word = extractelement <4 x i32> %in, i32 0
        %reals = call <4 x float> @air.unpack.unorm4x8.v4f32(i32 %word)
        call <4 x float> @air.fast_frexp.v4f32(<4 x float> %reals, ptr %exponents)
        %out = load <4 x i32>, ptr %exponents";
    let declared = "declare <4 x float> @air.unpack.unorm4x8.v4f32(i32)\ndeclare <4 x float> @air.fast_frexp.v4f32(<4 x float>, ptr)";
    // 255/255, 128/255, 64/255 and 1/255 lie just above 2 to the 0, -1, -2 and -8.
    assert_eq!(words([0x0140_80ff, 0, 0, 0], body, declared), [1, 0, -1, -7].map(i32::cast_unsigned));
}

#[test]
fn atomics_count_and_an_exchange_gives_the_value_from_before() {
    let body = "call i32 @air.atomic.global.add.u.i32(ptr addrspace(1) %data, i32 %i, i32 0, i32 2, i1 true)
        %expected = alloca i32
        store i32 5, ptr %expected
        %flag = getelementptr i32, ptr addrspace(1) %data, i32 1
        %before = call i32 @air.atomic.global.cmpxchg.weak.i32(ptr addrspace(1) %flag, ptr %expected, i32 6, i32 0, i32 0, i32 2, i1 true)
        %sum = getelementptr i32, ptr addrspace(1) %data, i32 2
        call i32 @air.atomic.global.add.s.i32(ptr addrspace(1) %sum, i32 %before, i32 0, i32 2, i1 true)";
    let declared = "declare i32 @air.atomic.global.add.u.i32(ptr addrspace(1), i32, i32, i32, i1)
        declare i32 @air.atomic.global.add.s.i32(ptr addrspace(1), i32, i32, i32, i1)
        declare i32 @air.atomic.global.cmpxchg.weak.i32(ptr addrspace(1), ptr, i32, i32, i32, i32, i1)";
    let gpu = kernel(&[], body, declared);
    let data = gpu.buffer(&[0u32, 5, 0]);
    gpu.kernel("k").buffer(&data).threads(100, 32);
    assert_eq!(data.to_vec::<u32>(), [99 * 100 / 2, 6, 5 + 99 * 6]);
}

#[test]
fn matrices_are_loaded_with_a_flag_or_with_steps() {
    let flags = [
        "i64, <2 x i64>, i1",
        "i64 8, <2 x i64> zeroinitializer, i1 false",
        "i64 8, <2 x i64> <i64 0, i64 8>, i1 true",
    ];
    let steps = [
        "<2 x i64>, <2 x i64>, <2 x i64>",
        "<2 x i64> splat (i64 8), <2 x i64> <i64 1, i64 8>, <2 x i64> zeroinitializer",
        "<2 x i64> splat (i64 8), <2 x i64> <i64 8, i64 1>, <2 x i64> <i64 8, i64 0>",
    ];
    for [types, plain, transposed] in [flags, steps] {
        let (matrix, name) = ("<64 x float>", "@air.simdgroup_matrix_8x8");
        let body = format!(
            "%a = call {matrix} {name}_load.v64f32.p1f32(ptr addrspace(1) %data, {plain})
            %b = call {matrix} {name}_load.v64f32.p1f32(ptr addrspace(1) %data, {transposed})
            %c = call {matrix} {name}_init_diag.v64f32.f32(float 0.5)
            %d = call {matrix} {name}_multiply_accumulate.v64f32.v64f32.v64f32.v64f32({matrix} %a, {matrix} %b, {matrix} %c)
            %out = getelementptr float, ptr addrspace(1) %data, i32 128
            call void {name}_store.v64f32.p1f32({matrix} %d, ptr addrspace(1) %out, {plain})"
        );
        let declared = format!(
            "declare {matrix} {name}_load.v64f32.p1f32(ptr addrspace(1), {types})
            declare {matrix} {name}_init_diag.v64f32.f32(float)
            declare {matrix} {name}_multiply_accumulate.v64f32.v64f32.v64f32.v64f32({matrix}, {matrix}, {matrix})
            declare void {name}_store.v64f32.p1f32({matrix}, ptr addrspace(1), {types})"
        );
        let (gpu, input) = (kernel(&[], &body, &declared), Vec::from_iter((0..192).map(|i| (i * 7 % 11) as f32)));
        let data = gpu.buffer(&input);
        gpu.kernel("k").buffer(&data).threads(32, 32);
        let element = |at: usize| {
            let (row, column) = (at / 8, at % 8);
            (0..8).map(|k| input[row * 8 + k] * input[64 + column * 8 + k]).sum::<f32>()
                + f32::from(row == column) / 2.0
        };
        assert_same("the product", &data.to_vec::<f32>()[128..], (0..64).map(element));
    }
}
