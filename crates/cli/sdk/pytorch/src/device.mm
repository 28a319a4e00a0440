// What an extension can ask about the device, and the profiler, which records nothing.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/MPSHooksInterface.h>
#include <ATen/mps/MPSDevice.h>
#include <ATen/mps/MPSProfiler.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <cxxabi.h>
#include <torch/mps.h>

namespace at::mps {

MPSDevice::MPSDevice() : _mtl_device(MTLCreateSystemDefaultDevice()) {}

MPSDevice::~MPSDevice() { [_mtl_device release]; }

MPSDevice *MPSDevice::getInstance() {
    static auto *device = new MPSDevice;
    return device;
}

bool is_available() { return true; }

bool MPSDevice::isMacOS13Plus(MacOSVersion version) const {
    if (@available(macOS 26.4, *)) return true;
    return version <= MacOSVersion::MACOS_VER_15_0_PLUS;
}

bool is_macos_13_or_newer(MacOSVersion version) { return MPSDevice::getInstance()->isMacOS13Plus(version); }

Profiler::MPSProfiler::MPSProfiler() = default;
Profiler::MPSProfiler::~MPSProfiler() = default;
uint64_t Profiler::MPSProfiler::beginProfileKernel(const void *, const std::string &, bool) { return 0; }
uint64_t Profiler::MPSProfiler::beginProfileKernel(const void *, const std::string &, const TensorList &) { return 0; }
void Profiler::MPSProfiler::endProfileKernel(const void *, SyncType) {}
bool Profiler::MPSProfiler::isCaptureEnabled() const { return false; }
bool Profiler::MPSProfiler::isCapturing() const { return false; }

Profiler::MPSProfiler &getMPSProfiler() {
    static auto *profiler = new Profiler::MPSProfiler;
    return *profiler;
}

}

namespace torch::mps {

bool is_available() { return true; }

// The random numbers of MPS are the CPU's.
void manual_seed(uint64_t seed) {
    at::Generator generator = at::detail::getDefaultCPUGenerator();
    std::lock_guard guard(generator.mutex());
    generator.set_current_seed(seed);
}

}

namespace assay {
namespace {

struct Hooks final : at::MPSHooksInterface {
    void init() const {}
    bool isBuilt() const { return true; }
    bool isAvailable() const { return true; }
    bool hasMPS() const { return true; }
    bool isOnMacOSorNewer(unsigned major, unsigned minor) const { return std::pair(major, minor) <= std::pair(15u, 0u); }
    void deviceSynchronize() const { torch::mps::synchronize(); }
    void commitStream() const { torch::mps::commit(); }
    void *getCommandBuffer() const { return torch::mps::get_command_buffer(); }
    void *getDispatchQueue() const { return torch::mps::get_dispatch_queue(); }
    void emptyCache() const {}
};

// For a `DeviceGuard` of a tensor's device.
const c10::impl::DeviceGuardImplRegistrar guard(c10::kMPS, new c10::impl::NoOpDeviceGuardImpl<c10::kMPS>);

}
}

const at::MPSHooksInterface &at::detail::getMPSHooks() {
    static const auto *hooks = new assay::Hooks;
    return *hooks;
}

// `assay cc` leads each function of MPS that this library lacks here.
extern "C" void assay_refuse_symbol(const char *symbol) {
    const char *demangled = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
    const std::string name = demangled ? demangled : symbol;
    assay_refuse(("PyTorch's `" + name.substr(0, name.find_first_of("[(")) + "`").c_str());
}
