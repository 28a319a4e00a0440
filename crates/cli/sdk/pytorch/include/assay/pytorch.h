// What the changed copies of PyTorch's headers call. A tensor on MPS is a CPU tensor whose storage bears a mark, and only
// the code of an extension is told otherwise.
#pragma once
#pragma clang system_header
#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <type_traits>

namespace c10 {
struct StorageImpl;
struct TensorImpl;
}

// Tells the linker's stand-in which PyTorch this object is for.
extern "C" {
__attribute__((weak, used)) char ASSAY_PYTORCH_MARK;
}

#pragma GCC visibility push(default)
namespace assay {

bool is_mps(const c10::TensorImpl &tensor);
bool is_cpu(const c10::TensorImpl &tensor);
c10::Device device(const c10::TensorImpl &tensor);
c10::DeviceIndex get_device(const c10::TensorImpl &tensor);

// As on a Mac, that of a storage on MPS is its buffer.
void *data(c10::StorageImpl &storage);
// For code that casts the data to a buffer, which is a fault if the storage is on the CPU.
void *buffer(c10::StorageImpl &storage);
void *buffer(const c10::TensorImpl &tensor);
// For code that reads or writes the elements itself, which is a fault if the tensor is on MPS.
void *elements(const c10::TensorImpl &tensor, c10::ScalarType type);

// Says who calls the operators of this thread, and gives the setting before.
enum class Caller { python, extension, autograd };
Caller set_caller(Caller caller);
void mark_as_mps(const c10::TensorImpl &tensor);

}
#pragma GCC visibility pop

namespace assay {

template <typename T>
T *elements(const c10::TensorImpl &tensor) {
    return static_cast<T *>(elements(tensor, c10::CppTypeToScalarType<std::remove_cv_t<T>>::value));
}

struct BufferPointer {
    void *buffer;
    void *get() const { return buffer; }
};

inline constexpr const char *RAN_ON_MPS = "assay_ran_on_mps";

// Follows the `forward` of an autograd function.
template <typename Context, typename Outputs>
Outputs noting_place(Context &context, Outputs outputs) {
    for (const auto &output : outputs) {
        if (output && output->is_mps()) context.saved_data[RAN_ON_MPS] = true;
    }
    return outputs;
}

// Lasts as long as its `backward`. To PyTorch's own formulas every gradient is on the CPU.
class Backward {
    Caller outer = set_caller(Caller::extension);

public:
    template <typename Context, typename Gradients>
    Backward(Context &context, Gradients &gradients) {
        for (auto &gradient : gradients) {
            if (!context.saved_data.count(RAN_ON_MPS) || !gradient.defined() || gradient.is_mps()) continue;
            gradient = gradient.clone();
            mark_as_mps(*gradient.unsafeGetTensorImpl());
        }
    }
    Backward(const Backward &) = delete;
    ~Backward() { set_caller(outer); }
};

}

// `assay cc` calls these in the place of `data` and `data_ptr` where the result is cast to a buffer.
#define ASSAY_STORAGE_MEMBERS                                              \
    const void *mtlb() const { return ::assay::buffer(*storage_impl_); }   \
    void *mutable_mtlb() const { return ::assay::buffer(*storage_impl_); } \
    ::assay::BufferPointer mtlb_ptr() const { return {mutable_mtlb()}; }   \
    ::assay::BufferPointer mutable_mtlb_ptr() const { return mtlb_ptr(); }
#define ASSAY_TENSOR_MEMBERS     \
    template <typename T = void> \
    T *mtlb_ptr() const { return static_cast<T *>(::assay::buffer(*impl_)); }
