"""Metal 4's command API, and the tensors that a host makes."""

import itertools
import queue

import metal_assay as assay
import numpy as np
import pytest

SOURCE = """
#include <metal_tensor>
using namespace metal;
using Matrix = tensor<device half, dextents<int, 2>>;
kernel void transpose(Matrix from, Matrix to, uint2 i [[thread_position_in_grid]]) { to[i.y, i.x] = from[i.x, i.y]; }
"""


def transpose_twice(has_barrier):
    device, given = assay.Device("m5"), np.arange(15, dtype=np.float16).reshape(3, 5)
    pipeline = device.make_compute_pipeline_state(device.make_library(SOURCE).make_function("transpose"))
    first = device.make_buffer(given).make_tensor([4, 3], "float16", strides=[1, 5], offset=2)
    tensors = [first, device.make_tensor([3, 4], "float16"), device.make_tensor([4, 3], "float16")]
    resident, table = device.make_residency_set(), device.make_argument_table(max_buffer_bind_count=2)
    for tensor in tensors:
        resident.add_allocation(tensor)
    resident.commit()

    commands, allocator = device.make_command_buffer(), device.make_command_allocator()
    commands.begin_command_buffer(allocator)
    commands.use_residency_set(resident)
    with commands.make_compute_command_encoder() as encoder:
        encoder.set_compute_pipeline_state(pipeline)
        encoder.set_argument_table(table)
        for source, target in itertools.pairwise(tensors):
            table.set_resource(source.gpu_resource_id, 0)
            table.set_resource(target.gpu_resource_id, 1)
            encoder.dispatch_threads(source.dimensions, (2, 2))
            if has_barrier:
                encoder.barrier_after_encoder_stages("dispatch", "dispatch")
    commands.end_command_buffer()
    feedback = queue.Queue()
    device.make_metal4_command_queue().commit([commands], feedback_handler=feedback.put)
    assert feedback.get().findings == []
    return given[:, 1:], tensors


def test_tensors_go_through_an_argument_table():
    given, tensors = transpose_twice(has_barrier=True)
    for tensor, expected in zip(tensors, [given, given.T, given], strict=True):
        np.testing.assert_array_equal(tensor.read(), expected, strict=True)
    assert [(tensor.strides, tensor.data_type) for tensor in tensors[:2]] == [([1, 5], "float16"), (None, "float16")]


def test_a_commit_raises_what_it_finds():
    with pytest.raises(assay.KernelError, match="barrierAfterEncoderStages"):
        transpose_twice(has_barrier=False)


def test_a_tensor_takes_just_its_own_elements():
    tensor = assay.Device("m5").make_tensor([2, 2], "int16")
    tensor.write(np.int16([[1, 2], [3, 4]]))
    assert tensor.read().tolist() == [[1, 2], [3, 4]]
    with pytest.raises(assay.KernelError, match="a tensor of 8 bytes is given 16"):
        tensor.write(np.int32([1, 2, 3, 4]))
