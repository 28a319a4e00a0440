// The ways in which extensions encode their kernels. Each line that a finding must name ends with the finding's tag.
#include <torch/extension.h>

#include <ATen/native/mps/OperationUtils.h>

using at::Tensor;
using at::mps::getCurrentMPSStream;
namespace helpers = at::native::mps;

static helpers::MetalShaderLibrary shaders(R"(
#define INDEX uint i [[thread_position_in_grid]]
kernel void twice(device float* y, device const float* x, INDEX) { y[i] = 2 * x[i]; }
kernel void scale(device float* y, device const float* x, constant float& gain, INDEX) { y[i] = gain * x[i]; }
kernel void shift(device float* y, device const float* x, INDEX) { y[i] = x[i + 1]; }
kernel void total(device float* y, device const float* x, INDEX) { y[0] += x[i]; }
kernel void add(device float* y, device const float* x, INDEX) { y[i] += x[i]; }
)");

static void bind(id<MTLComputeCommandEncoder> encoder, const Tensor &tensor, int index) {
    auto buffer = __builtin_bit_cast(id<MTLBuffer>, tensor.storage().data());  // cpu_tensor
    [encoder setBuffer:buffer offset:tensor.storage_offset() * tensor.element_size() atIndex:index];
}

static void encode(id<MTLComputeCommandEncoder> encoder, const std::string &name, const Tensor &y, const Tensor &x) {
    [encoder setComputePipelineState:shaders.getPipelineStateForFunc(name)];
    bind(encoder, y, 0);
    bind(encoder, x, 1);
    [encoder dispatchThreads:MTLSizeMake(x.numel(), 1, 1) threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];  // dispatch
}

static void encode(id<MTLCommandBuffer> commands, const std::string &name, const Tensor &y, const Tensor &x) {
    id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];  // second_encoder
    encode(encoder, name, y, x);
    [encoder endEncoding];
}

static Tensor in_own_encoder(const std::string &name, const Tensor &y, const Tensor &x) {
    @autoreleasepool {
        id<MTLCommandBuffer> commands = torch::mps::get_command_buffer();
        dispatch_sync(torch::mps::get_dispatch_queue(), ^{
            encode(commands, name, y, x);
            torch::mps::commit();
        });
    }
    return y;
}

static Tensor in_stream(const std::string &name, const Tensor &y, const Tensor &x) {
    encode(getCurrentMPSStream()->commandEncoder(), name, y, x);
    return y;
}

static Tensor in_own_queue(const Tensor &x, bool synchronizes, bool waits) {
    Tensor y = at::empty_like(x);
    if (synchronizes) torch::mps::synchronize();
    @autoreleasepool {
        static id<MTLCommandQueue> queue = [at::mps::MPSDevice::getInstance()->device() newCommandQueue];
        id<MTLCommandBuffer> commands = [queue commandBuffer];
        encode(commands, "twice", y, x);
        [commands commit];  // own_queue
        if (waits) [commands waitUntilCompleted];
    }
    return y;
}

Tensor scale(const Tensor &input, double gain) {
    TORCH_CHECK(input.is_mps() && input.device().type() == at::kMPS && !input.is_cpu(), "it must be on MPS");
    const c10::DeviceGuard guard(input.device());
    const Tensor x = input.to(at::kFloat).contiguous(), y = torch::empty(x.sizes(), x.options());
    at::mps::dispatch_sync_with_rethrow(getCurrentMPSStream()->queue(), ^{
        auto encoder = getCurrentMPSStream()->commandEncoder();
        auto state = shaders.getPipelineStateForFunc("scale");
        [encoder setComputePipelineState:state];
        helpers::mtl_setArgs(encoder, y, x, gain);
        helpers::mtl_dispatch1DJob(encoder, state, x.numel());
    });
    return y.to(input.dtype());
}

// Gives 4x + 3, with PyTorch's operators between the kernels of one command buffer.
static Tensor between_operators(const Tensor &x) {
    id<MTLCommandBuffer> commands = torch::mps::get_command_buffer();
    const Tensor y = at::empty_like(x), sum = at::empty_like(x);
    encode(commands, "twice", y, x);
    helpers::getMTLBufferStorage(sum);
    sum.fill_(1);
    encode(commands, "add", sum, 2 * y + torch::ones(x.sizes(), torch::kMPS) + torch::tensor({1.f}).to(torch::kMPS));
    return sum;
}

static Tensor through_function(const Tensor &x) {
    static helpers::MetalShaderLibrary typed("kernel void negate(device {0}* x, uint i [[thread_position_in_grid]]) {{ x[i] = -x[i]; }}", 1);
    const Tensor y = at::empty_like(x);
    const auto twice = shaders.getKernelFunction("twice");
    twice->runCommandBlock([&] {
        twice->startEncoding();
        twice->setArg(0, y);
        twice->setArg(1, x);
        twice->dispatch(x.numel());
        auto encoder = getCurrentMPSStream()->commandEncoder();
        auto state = typed.getPipelineStateForFunc("negate", {helpers::scalarToMetalTypeString(y)});
        [encoder setComputePipelineState:state];
        helpers::mtl_dispatch1DJob(encoder, state, y.numel());
    });
    return y;
}

static float first_of_contents(const Tensor &x, bool synchronizes) {
    const Tensor y = in_own_encoder("twice", at::empty_like(x), x);
    if (synchronizes) torch::mps::synchronize();
    return *static_cast<float *>(helpers::getMTLBufferStorage(y).contents);  // contents
}

static void operator_in_encoder(const Tensor &x) {
    id<MTLComputeCommandEncoder> encoder = [torch::mps::get_command_buffer() computeCommandEncoder];
    encode(encoder, "twice", at::zeros_like(x), x.contiguous().view(-1));  // operator_in_encoder
    [encoder endEncoding];
}

TORCH_LIBRARY_IMPL(assay_tests, MPS, library) { library.impl("scale", scale); }

void define_kernels(pybind11::module &module) {
    module.def("in_own_encoder", in_own_encoder).def("in_stream", in_stream).def("in_own_queue", in_own_queue);
    module.def("between_operators", between_operators).def("through_function", through_function);
    module.def("first_of_contents", first_of_contents).def("operator_in_encoder", operator_in_encoder);
    module.def("beside_stream_encoder", [](const Tensor &x, bool ends) {
        const Tensor y = in_stream("twice", at::empty_like(x), x);
        if (ends) getCurrentMPSStream()->endKernelCoalescing();
        encode(getCurrentMPSStream()->commandBuffer(), "add", y, x);
        return y;
    });
    module.def("operator_in_queue", [](const Tensor &x) {
        dispatch_sync(torch::mps::get_dispatch_queue(), ^{ x.exp(); });  // operator_in_queue
    });
    module.def("graph", [] { [[MPSGraph new] release]; });
    module.def("cached_graph", [] { helpers::LookUpOrCreateCachedGraph<helpers::MPSUnaryCachedGraph>("", [](auto, auto) {}); });
}
