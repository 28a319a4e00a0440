//! The textbook definitions that several families share.

/// Applies `function` to each row.
pub fn by_row<T>(values: &[f64], width: usize, function: impl Fn(&[f64]) -> Vec<T>) -> Vec<T> {
    values.chunks(width).flat_map(function).collect()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `a` times the transpose of `b`. The rows of both have `depth` elements.
pub fn multiply(a: &[f64], b: &[f64], depth: usize) -> Vec<f64> {
    by_row(a, depth, |a| b.chunks(depth).map(|b| dot(a, b)).collect())
}

pub fn transpose(values: &[f64], width: usize) -> Vec<f64> {
    (0..width).flat_map(|column| values[column..].iter().step_by(width)).copied().collect()
}

pub fn softmax(row: &[f64]) -> Vec<f64> {
    let sum: f64 = row.iter().map(|x| x.exp()).sum();
    row.iter().map(|x| x.exp() / sum).collect()
}
