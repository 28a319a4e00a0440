//! The tensors that a host makes.

use metal_assay::Metal4VisibilityOptions::Device;
use metal_assay::Stages::{Blit, Dispatch};
use metal_assay::TensorDataType::{self, Float16, Float32, Int4, Int32};
use metal_assay::{Kind, Tensor, TensorDescriptor};

use super::{Host, twins};

const TRANSPOSE: &str = "
using Matrix = tensor<device int, dextents<int, 2>>;
kernel void transpose(Matrix from, Matrix to, uint i [[thread_position_in_grid]]) {
    int x = i % from.get_extent(0), y = i / from.get_extent(0);
    if (y < from.get_extent(1)) to[y, x] = from[x, y];
}";

fn tensor(host: &Host, data_type: TensorDataType, dimensions: &[usize]) -> Tensor {
    let tensor = host.make_tensor(&TensorDescriptor::new(data_type, dimensions)).unwrap();
    tensor.set_label("made");
    host.resident(tensor)
}

fn transpose(host: &Host, from: u64, to: &Tensor) {
    host.table.set_resource(from, 0);
    host.table.set_resource(to.gpu_resource_id(), 1);
    let pipeline = host.pipeline(TRANSPOSE);
    host.run(|encoder| host.dispatch(encoder, &pipeline));
}

#[test]
fn a_kernel_sees_the_extents_the_strides_and_the_offset() {
    let host = Host::new();
    let buffer = host.resident(host.buffer("rows", &Vec::from_iter(0..12i32)));
    let descriptor = TensorDescriptor { strides: Some(vec![1, 5]), ..TensorDescriptor::new(Int32, &[3, 2]) };
    let (from, to) = (buffer.make_tensor(&descriptor, 8).unwrap(), tensor(&host, Int32, &[2, 3]));
    transpose(&host, from.gpu_resource_id(), &to);
    assert_eq!(to.to_vec::<i32>().unwrap(), [2, 7, 3, 8, 4, 9]);
    host.assert_clean();
}

#[test]
fn a_bound_tensor_is_as_it_is_declared() {
    let given = |wrong: fn(&Host) -> Tensor| {
        move |host: &Host, is_right: bool| {
            let from = if is_right { tensor(host, Int32, &[2, 2]) } else { wrong(host) };
            transpose(host, from.gpu_resource_id(), &tensor(host, Int32, &[2, 2]));
        }
    };
    let phrases = ["a tensor of `int`, and is given one of `float`"];
    twins(Kind::InvalidBinding, &phrases, given(|host| tensor(host, Float32, &[2, 2])));
    twins(Kind::InvalidBinding, &["of 2 dimensions, and is given one of 1"], given(|host| tensor(host, Int32, &[4])));
    let not_resident = |host: &Host| host.make_tensor(&TensorDescriptor::new(Int32, &[2, 2])).unwrap();
    twins(Kind::NotResident, &["`from`"], given(not_resident));
    let for_rendering = |host: &Host| {
        let mut descriptor = TensorDescriptor::new(Int32, &[2, 2]);
        descriptor.usage.compute = false;
        host.resident(host.make_tensor(&descriptor).unwrap())
    };
    twins(Kind::InvalidBinding, &["usage lacks `compute`"], given(for_rendering));
    twins(Kind::InvalidBinding, &["`from` is given a buffer"], |host, is_right| {
        let ([buffer], from) = (host.buffers(["buffer"]), tensor(host, Int32, &[2, 2]));
        transpose(
            host,
            if is_right { from.gpu_resource_id() } else { buffer.gpu_address() },
            &tensor(host, Int32, &[2, 2]),
        );
    });
}

#[test]
fn a_descriptor_keeps_to_the_rules() {
    let with = |data_type, dimensions: &[usize], strides: &[usize]| TensorDescriptor {
        strides: Some(strides.into()),
        ..TensorDescriptor::new(data_type, dimensions)
    };
    let cases = [
        ("the first stride", with(Float16, &[4, 4], &[2, 8]), with(Float16, &[4, 4], &[1, 8])),
        ("overlap", with(Float16, &[8, 4], &[1, 4]), with(Float16, &[4, 8], &[1, 4])),
        ("at least 1", with(Float16, &[0], &[1]), with(Float16, &[1], &[1])),
        ("at most 16 dimensions", with(Float16, &[1; 17], &[1; 17]), with(Float16, &[1; 16], &[1; 16])),
        ("ends at byte 260", with(Float32, &[65], &[1]), with(Float32, &[64], &[1])),
        ("ends at byte", with(Float32, &[2, 1 << 40], &[1, 1 << 40]), with(Float32, &[], &[])),
        ("a multiple of 32", with(Int4, &[48], &[1]), with(Int4, &[64], &[1])),
        ("aligned to 128 bytes", with(Int4, &[32, 2], &[1, 32]), with(Int4, &[32, 2], &[1, 256])),
    ];
    for (phrase, wrong, right) in cases {
        twins(Kind::ApiMisuse, &[phrase], |host, is_right| {
            let made = host.words("words", 64).make_tensor(if is_right { &right } else { &wrong }, 0);
            assert_eq!(made.is_ok(), is_right);
        });
    }
}

#[test]
fn slices_are_copied_by_their_strides() {
    let host = Host::new();
    let (matrix, column) = (tensor(&host, Int32, &[4, 3]), tensor(&host, Int32, &[1, 6]));
    matrix.replace(&[1, 1], &[3, 2], bytemuck::cast_slice(&[1i32, 2, 3, 0, 4, 5, 6]), &[1, 4]).unwrap();
    assert_eq!(matrix.to_vec::<i32>().unwrap(), [0, 0, 0, 0, 0, 1, 2, 3, 0, 4, 5, 6]);
    let mut spread = [9i32; 3];
    matrix.get_bytes(bytemuck::cast_slice_mut(&mut spread), &[2, 4], &[2, 2], &[2, 1]).unwrap();
    assert_eq!(spread, [5, 9, 6]);
    host.run(|encoder| encoder.copy_tensor((&matrix, &[1, 1], &[3, 2]), (&column, &[0, 0], &[1, 6])));
    assert_eq!(column.to_vec::<i32>().unwrap(), [1, 2, 3, 4, 5, 6]);
    host.assert_clean();
    assert!(matrix.replace(&[2, 1], &[3, 2], &[0; 24], &[1, 3]).is_err());
    host.only(Kind::ApiMisuse, &["leaves a tensor of [4, 3]"]);
}

#[test]
fn its_elements_are_ordered_as_those_of_a_buffer() {
    twins(Kind::Hazard, &["`made`", "MTLStageDispatch beforeEncoderStages:MTLStageBlit"], |host, is_right| {
        let [from, to, copy] = [(); 3].map(|()| tensor(host, Int32, &[2, 2]));
        host.table.set_resource(from.gpu_resource_id(), 0);
        host.table.set_resource(to.gpu_resource_id(), 1);
        let pipeline = host.pipeline(TRANSPOSE);
        host.run(|encoder| {
            host.dispatch(encoder, &pipeline);
            is_right.then(|| encoder.barrier_after_encoder_stages(Dispatch, Blit, Device));
            encoder.copy_tensor((&to, &[0, 0], &[2, 2]), (&copy, &[0, 0], &[2, 2]));
        });
    });
}
