// A primitive whose caller chooses the distance and the count, so that it can also be wrong.
#include <dlfcn.h>
#include <nanobind/nanobind.h>

#include <filesystem>

#include "mlx/backend/metal/device.h"
#include "mlx/mlx.h"
#include "mlx/primitives.h"

namespace mx = mlx::core;

static std::string folder() {
    Dl_info own;
    dladdr(reinterpret_cast<void *>(&folder), &own);
    return std::filesystem::path(own.dli_fname).parent_path();
}

struct Difference : mx::UnaryPrimitive {
    uint32_t distance;

    Difference(mx::Stream stream, uint32_t distance) : UnaryPrimitive(stream), distance(distance) {}
    const char *name() const override { return "Difference"; }
    void eval_cpu(const std::vector<mx::array> &, mx::array &) override { throw std::runtime_error("it needs the GPU"); }

    void eval_gpu(const std::vector<mx::array> &inputs, mx::array &output) override {
        output.set_data(mx::allocator::malloc(output.nbytes()));
        auto &device = mx::metal::device(stream().device);
        auto &encoder = mx::metal::get_command_encoder(stream());
        encoder.set_compute_pipeline_state(device.get_kernel("difference", device.get_library("shifted", folder())));
        encoder.set_input_array(inputs[0], 0);
        encoder.set_output_array(output, 1);
        encoder.set_bytes(distance, 2);
        encoder.dispatch_threads(MTL::Size(output.size(), 1, 1), MTL::Size(32, 1, 1));
    }
};

NB_MODULE(shifted, module) {
    module.def("difference", [](const mx::array &x, uint32_t distance, int count) {
        return mx::array({count}, mx::float32, std::make_shared<Difference>(mx::default_stream(mx::Device::gpu), distance), {x});
    });
}
