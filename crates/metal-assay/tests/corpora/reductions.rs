//! Sums, and the position of the maximum.

use crate::harness::assert_same;
use crate::numbers::Float::F32;
use crate::packages::{candle, mlx};
use crate::reference::{by_row, transpose};

/// Row lengths below, at and above a SIMD-group and a threadgroup.
pub const WIDTHS: [usize; 7] = [3, 31, 64, 100, 777, 2048, 5001];

/// The threadgroup that candle picks to reduce a row.
pub fn candle_threadgroup(width: usize) -> usize {
    (width / 2).next_power_of_two().min(1024)
}

fn sum(row: &[f64]) -> Vec<f64> {
    vec![row.iter().sum()]
}

#[test]
fn candle_strided_sum() {
    let gpu = candle().open("reduce");
    for length in WIDTHS.map(|length| length as u32) {
        // Sums a tensor of [length, 3, 7] over its first axis.
        let (x, out) = (F32.random(0, length as usize * 21), F32.output(&gpu, 21));
        let launch = gpu.kernel("fast_sum_f32_strided").each([length * 21, 3]).value([3, 7, length]).value([7, 1, 21]);
        launch.value(length).input(&x.bytes).buffer(&out.buffer).threadgroups(21, candle_threadgroup(length as usize));
        out.assert_close("fast_sum_f32_strided", &by_row(&transpose(&x.values, 21), length as usize, sum));
    }
}

#[test]
#[ignore = "make test-corpora"]
fn candle_argmax() {
    let gpu = candle().open("reduce");
    for width in WIDTHS {
        let (x, out, length) = (F32.random(0, 6 * width), gpu.zeros::<u32>(6), width as u32);
        let launch = gpu.kernel("fast_argmax_f32").each([6 * length, 2]).value([6, length]).value(length);
        launch.input(&x.bytes).buffer(&out).threadgroups(6, candle_threadgroup(width));
        let argmax = |row: &[f64]| (0..length).max_by(|&a, &b| row[a as usize].total_cmp(&row[b as usize])).unwrap();
        assert_same("fast_argmax_f32", &out.to_vec(), x.values.chunks(width).map(argmax));
    }
}

#[test]
#[ignore = "make test-corpora"]
fn mlx_sum_and_logsumexp() {
    let (gpu, x) = (mlx().open("reduce"), F32.random(0, 6 * 777));
    let out = F32.output(&gpu, 6);
    gpu.kernel("all_reduce").input(&x.bytes).buffer(&out.buffer).each([6 * 777_usize, 777]).threadgroups([1, 6], 96);
    out.assert_close("all_reduce", &by_row(&x.values, 777, sum));

    let gpu = mlx().open("softmax");
    let out = F32.output(&gpu, 6);
    gpu.kernel("logsumexp").input(&x.bytes).buffer(&out.buffer).value(777).threadgroups(6, 224);
    out.assert_close("logsumexp", &by_row(&x.values, 777, |row| vec![row.iter().map(|x| x.exp()).sum::<f64>().ln()]));
}
