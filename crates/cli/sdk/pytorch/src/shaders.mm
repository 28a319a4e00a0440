// PyTorch's helpers for kernels: its libraries of shaders, and the names of its types.
#include <ATen/native/mps/OperationUtils.h>

namespace at::native::mps {
namespace {

// Fills in `{0}` or `{}`, where doubled braces stand for themselves.
std::string formatted(const std::string &source, const std::vector<std::string> &parameters) {
    std::string text;
    for (size_t at = 0, next = 0; at < source.size(); at++) {
        const bool is_brace = source[at] == '{' || source[at] == '}';
        if (!is_brace || source[at + 1] == source[at]) {
            text += source[at += is_brace];
            continue;
        }
        const size_t end = source.find_first_not_of("0123456789", at + 1);
        TORCH_CHECK(source[at] == '{' && end != source.npos && source[end] == '}', "the shader is no valid format string");
        text += parameters.at(end == at + 1 ? next++ : std::stoul(source.substr(at + 1, end - at - 1)));
        at = end;
    }
    return text;
}

}

// With these, code that uses MPSGraph gets as far as a call that is refused.
MPSGraphCache *MPSGraphCache::_instance_cache;
MPSKernelCache *MPSKernelCache::_instance_cache;

void dispatch_sync_with_rethrow(dispatch_queue_t queue, void (^work)()) { dispatch_sync(queue, work); }

std::string scalarToMetalTypeString(const c10::ScalarType &type) {
    static const std::unordered_map<ScalarType, const char *> names = {
        {kFloat, "float"}, {kHalf, "half"}, {kBFloat16, "bfloat"}, {kComplexFloat, "float2"}, {kComplexHalf, "half2"},
        {kLong, "long"},   {kInt, "int"},   {kShort, "short"},     {kChar, "char"},           {kBool, "bool"},
        {kUInt64, "ulong"}, {kUInt32, "uint"}, {kUInt16, "ushort"}, {kByte, "uchar"},
    };
    TORCH_CHECK(names.contains(type), "Metal has no type for ", type);
    return names.at(type);
}

MPSDataType getMPSDataType(ScalarType type) {
    static const std::unordered_map<ScalarType, MPSDataType> types = {
        {kFloat, MPSDataTypeFloat32}, {kHalf, MPSDataTypeFloat16},  {kBFloat16, MPSDataTypeBFloat16}, {kBool, MPSDataTypeBool},
        {kLong, MPSDataTypeInt64},    {kInt, MPSDataTypeInt32},     {kShort, MPSDataTypeInt16},       {kChar, MPSDataTypeInt8},
        {kUInt64, MPSDataTypeUInt64}, {kUInt32, MPSDataTypeUInt32}, {kUInt16, MPSDataTypeUInt16},     {kByte, MPSDataTypeUInt8},
    };
    if (c10::isComplexType(type)) assay_refuse("complex types in Metal Performance Shaders");
    TORCH_CHECK_TYPE(types.contains(type), "MPS has no type for ", type);
    return types.at(type);
}

size_t compute_storage_numel_distance(const TensorBase &tensor) {
    size_t distance = 1;
    for (int64_t axis = 0; axis < tensor.dim(); axis++) distance += (tensor.size(axis) - 1) * tensor.stride(axis);
    return tensor.numel() ? distance : 0;
}

void *get_tensor_gpu_address(const TensorBase &tensor) {
    return reinterpret_cast<void *>(getMTLBufferStorage(tensor).gpuAddress + tensor.storage_offset() * tensor.element_size());
}

MetalShaderLibrary::~MetalShaderLibrary() {
    for (const auto &[key, made] : cplMap) {
        [made.first release];
        [made.second release];
    }
    for (const auto &[key, made] : libMap) [made release];
}

DynamicMetalShaderLibrary::~DynamicMetalShaderLibrary() { [library release]; }

id<MTLLibrary> MetalShaderLibrary::compileLibrary(const std::string &source) {
    @autoreleasepool {
        MTLCompileOptions *options = compile_options;
        if (!options) {
            const char *setting = std::getenv("PYTORCH_MPS_FAST_MATH");
            const bool is_fast = setting && std::atoi(setting);
            options = [[MTLCompileOptions new] autorelease];
            options.mathMode = is_fast ? MTLMathModeFast : MTLMathModeSafe;
            options.mathFloatingPointFunctions = is_fast ? MTLMathFloatingPointFunctionsFast : MTLMathFloatingPointFunctionsPrecise;
        }
        NSError *error = nil;
        id<MTLLibrary> made = [MPSDevice::getInstance()->device() newLibraryWithSource:@(source.c_str()) options:options error:&error];
        TORCH_CHECK(made, "Failed to create metal library, error: ", error.localizedDescription.UTF8String);
        return made;
    }
}

id<MTLLibrary> MetalShaderLibrary::getLibrary() { return library = library ?: compileLibrary(shaderSource); }

id<MTLLibrary> MetalShaderLibrary::getLibrary(const std::initializer_list<std::string> &parameters) {
    TORCH_CHECK(parameters.size() == nparams, "the shader takes ", nparams, " parameters");
    id<MTLLibrary> &known = libMap[c10::Join("\n", parameters)];
    return known = known ?: compileLibrary(formatted(shaderSource, parameters));
}

std::pair<id<MTLComputePipelineState>, id<MTLFunction>> MetalShaderLibrary::getLibraryPipelineState(id<MTLLibrary> from,
                                                                                                   const std::string &name) {
    const std::string key = c10::str(static_cast<void *>(from), name);
    if (cplMap.contains(key)) return cplMap.at(key);
    @autoreleasepool {
        NSError *error = nil;
        id<MTLFunction> function = [from newFunctionWithName:@(name.c_str())];
        TORCH_CHECK(function, "Failed to create function state object for: ", name);
        id<MTLComputePipelineState> state = [MPSDevice::getInstance()->device() newComputePipelineStateWithFunction:function error:&error];
        TORCH_CHECK(state, "Failed to create pipeline state object, error: ", error.localizedDescription.UTF8String);
        return cplMap[key] = {state, function};
    }
}

std::vector<std::string> MetalShaderLibrary::getFunctionNames() {
    std::vector<std::string> names;
    @autoreleasepool {
        for (NSString *name in getLibrary().functionNames) names.push_back(name.UTF8String);
    }
    return names;
}

std::shared_ptr<MetalKernelFunction> MetalShaderLibrary::getKernelFunction(const std::string &name) {
    const auto [state, function] = getLibraryPipelineState(getLibrary(), name);
    return std::make_shared<MetalKernelFunction>(state, function);
}

MetalKernelFunction::MetalKernelFunction(id<MTLComputePipelineState> state, id<MTLFunction> function)
    : cps([state retain]), func([function retain]) {}

MetalKernelFunction::~MetalKernelFunction() {
    [cps release];
    [func release];
}

uint64_t MetalKernelFunction::getMaxThreadsPerThreadgroup() const { return cps.maxTotalThreadsPerThreadgroup; }
uint64_t MetalKernelFunction::getThreadExecutionWidth() const { return cps.threadExecutionWidth; }
uint64_t MetalKernelFunction::getStaticThreadGroupMemoryLength() const { return cps.staticThreadgroupMemoryLength; }

void MetalKernelFunction::runCommandBlock(std::function<void(void)> work) {
    dispatch_sync(getCurrentMPSStream()->queue(), ^{
        @autoreleasepool {
            work();
        }
    });
}

void MetalKernelFunction::startEncoding() {
    encoder = getCurrentMPSStream()->commandEncoder();
    [encoder setComputePipelineState:cps];
}

void MetalKernelFunction::setArg(unsigned index, const TensorBase &tensor) { mtl_setBuffer(encoder, tensor, index); }

void MetalKernelFunction::setArg(unsigned index, const void *bytes, uint64_t length) {
    [encoder setBytes:bytes length:length atIndex:index];
}

void MetalKernelFunction::dispatch(uint64_t threads, std::optional<uint64_t> group) {
    const uint64_t width = group.value_or(std::min(threads, getMaxThreadsPerThreadgroup()));
    [encoder dispatchThreads:MTLSizeMake(threads, 1, 1) threadsPerThreadgroup:MTLSizeMake(width, 1, 1)];
}

void MetalKernelFunction::dispatch(c10::ArrayRef<uint64_t> threads, c10::OptionalArrayRef<uint64_t> group) {
    TORCH_CHECK(!threads.empty() && threads.size() <= 3, "a grid has one to three dimensions");
    TORCH_CHECK(!group || group->size() == threads.size(), "a threadgroup has as many dimensions as its grid");
    const auto size = [](c10::ArrayRef<uint64_t> of) { return MTLSizeMake(of[0], of.size() > 1 ? of[1] : 1, of.size() > 2 ? of[2] : 1); };
    [encoder dispatchThreads:size(threads) threadsPerThreadgroup:group ? size(*group) : size(getMaxThreadsPerThreadgroup())];
}

}
