#include <c10/core/CPUAllocator.h>

#include <memory>
#include <mutex>
#include <unordered_set>
#include <vector>

namespace assay {
namespace {

// The CPU's allocator under another address. Which of these a storage has is its mark, which thus needs no lock.
struct Mark final : c10::Allocator {
    c10::DataPtr allocate(size_t length) override { return c10::GetCPUAllocator()->allocate(length); }
    void copy_data(void *to, const void *from, size_t length) const override { default_copy_data(to, from, length); }
};
// Storages outlive the destructors of this library.
Mark *const ON_CPU = new Mark, *const ON_MPS = new Mark;

// The context of a storage's data once it has a buffer, which so ends when the data is freed or resized.
struct Loan {
    id<MTLBuffer> buffer;
    const void *contents;
};

std::mutex loans_lock;
// Those with bytes that nothing has written.
auto &incomplete = *new std::unordered_set<Loan *>;

void end_loan(void *context) {
    std::unique_ptr<Loan> loan(static_cast<Loan *>(context));
    {
        std::lock_guard guard(loans_lock);
        incomplete.erase(loan.get());
    }
    [loan->buffer release];
}

Loan *loan_of(const c10::StorageImpl &storage) { return storage.data_ptr().cast_context<Loan>(end_loan); }

// Nil for an empty storage, as on a Mac.
id<MTLBuffer> buffer_of(c10::StorageImpl &storage) {
    std::unique_lock guard(loans_lock);
    Loan *loan = loan_of(storage);
    if (!loan && storage.nbytes()) {
        // Making a buffer may need Python's lock, to find the caller's line.
        guard.unlock();
        void *contents = storage.mutable_data();
        // Encoded work keeps the buffer, and that the memory, after the tensor is gone.
        auto memory = std::make_shared<c10::DataPtr>();
        id<MTLBuffer> buffer = assay_create_lent_buffer(contents, storage.nbytes(), ^(void *, NSUInteger) { memory->clear(); });
        guard.lock();
        if (!buffer || loan_of(storage)) {
            guard.unlock();
            [buffer release];
            return buffer ? buffer_of(storage) : nil;
        }
        incomplete.insert(loan = new Loan{buffer, contents});
        *memory = storage.set_data_ptr({contents, loan, end_loan, storage.device()});
    }
    if (incomplete.count(loan) && !assay_find_unwritten(loan->buffer, loan->contents)) incomplete.erase(loan);
    return loan ? loan->buffer : nil;
}

size_t offset_of(const c10::TensorImpl &tensor) { return tensor.storage_offset() * tensor.itemsize(); }

}

c10::StorageImpl *storage_of(const c10::TensorImpl &tensor) { return tensor.unsafe_storage().unsafeGetStorageImpl(); }

Place place_of(const c10::StorageImpl *storage) {
    const c10::Allocator *mark = storage ? storage->allocator() : nullptr;
    return mark == ON_MPS ? Place::mps : mark == ON_CPU ? Place::cpu : Place::unknown;
}

void set_place(c10::StorageImpl *storage, Place place) {
    if (!storage || !storage->device().is_cpu() || place == place_of(storage)) return;
    storage->set_allocator(place == Place::mps ? ON_MPS : place == Place::cpu ? ON_CPU : c10::GetCPUAllocator());
}

void mark_as_mps(const c10::TensorImpl &tensor) { set_place(storage_of(tensor), Place::mps); }

void find_unwritten() {
    std::lock_guard guard(loans_lock);
    std::erase_if(incomplete, [](Loan *loan) { return !assay_find_unwritten(loan->buffer, loan->contents); });
}

void check_read(c10::StorageImpl &storage, size_t first, size_t end) {
    if (const Loan *loan = loan_of(storage)) assay_check_read(loan->buffer, loan->contents, first, end);
}

bool is_mps(const c10::TensorImpl &tensor) {
    if (place_of(storage_of(tensor)) != Place::mps) return tensor.is_mps();
    follow_operators();
    return true;
}

bool is_cpu(const c10::TensorImpl &tensor) { return !is_mps(tensor) && tensor.is_cpu(); }

c10::Device device(const c10::TensorImpl &tensor) { return is_mps(tensor) ? c10::Device(c10::kMPS, 0) : tensor.device(); }

c10::DeviceIndex get_device(const c10::TensorImpl &tensor) { return device(tensor).index(); }

void *data(c10::StorageImpl &storage) {
    return place_of(&storage) == Place::mps ? buffer_of(storage) : storage.mutable_data();
}

void *buffer(c10::StorageImpl &storage) {
    // `from_blob` has made it of the extension's own buffer.
    if (!storage.device().is_cpu()) return storage.mutable_data();
    if (place_of(&storage) == Place::cpu && storage.nbytes()) {
        assay_report("invalid-binding", "the data of a CPU tensor is taken for a buffer",
                     "move the tensor with `.to(\"mps\")`: on a real device the pointer is no buffer, and the program crashes", nil);
    }
    return buffer_of(storage);
}

void *buffer(const c10::TensorImpl &tensor) {
    return tensor.is_empty() ? nullptr : static_cast<char *>(buffer(*tensor.storage().unsafeGetStorageImpl())) + offset_of(tensor);
}

void *elements(const c10::TensorImpl &tensor, c10::ScalarType type) {
    const c10::ScalarType own = tensor.dtype().toScalarType();
    TORCH_CHECK(own == type || (c10::isQIntType(own) && c10::toUnderlying(own) == type), "expected scalar type ", type, " but found ", own);
    TORCH_CHECK(tensor.has_storage(), "a tensor without a storage has no data");
    if (tensor.is_empty()) return nullptr;
    if (is_mps(tensor)) {
        assay_report("api-misuse", "the CPU asks for a pointer to the elements of a tensor on MPS",
                     "call `.cpu()` first: on a real device the pointer leads to the tensor's buffer object, and not to its elements", nil);
    }
    return static_cast<char *>(storage_of(tensor)->mutable_data()) + offset_of(tensor);
}

}
