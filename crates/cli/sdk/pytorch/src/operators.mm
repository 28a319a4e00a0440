// Sees each operator that an extension calls, before autograd and before it is taken apart.
//
// PyTorch's own then run on the CPU, after the work in the stream, and their results are marked. Those of extensions
// run their implementation for MPS. `_torch_device.py` does the same for the calls of Python.
#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <torch/library.h>

#include <algorithm>
#include <span>

namespace assay {
namespace {

// PyTorch gives this key no meaning, and it comes before all that take part in a usual call.
constexpr c10::DispatchKey KEY = c10::DispatchKey::TESTING_ONLY_GenericMode;

thread_local Caller caller = Caller::extension;

struct Calling {
    Caller outer;
    explicit Calling(Caller inner) : outer(set_caller(inner)) {}
    ~Calling() { set_caller(outer); }
};

void add_tensors(const c10::IValue &value, std::vector<at::Tensor> &tensors) {
    if (value.isTensor() && value.toTensor().defined()) tensors.push_back(value.toTensor());
    if (!value.isList()) return;
    for (const c10::IValue &item : value.toListRef()) add_tensors(item, tensors);
}

c10::StorageImpl *storage_of(const at::Tensor &tensor) { return assay::storage_of(*tensor.unsafeGetTensorImpl()); }
Place place_of(const at::Tensor &tensor) { return assay::place_of(storage_of(tensor)); }
bool is_on_mps(const at::Tensor &tensor) { return place_of(tensor) == Place::mps; }

// One call of an operator of PyTorch's own.
class Call {
    const c10::OperatorHandle &op;
    const c10::FunctionSchema &schema = op.schema();
    const std::string name = schema.name().substr(schema.name().find("::") + 2);
    c10::IValue *const arguments;
    const std::vector<at::Tensor> inputs;
    const bool reads_mps = std::ranges::any_of(inputs, is_on_mps);
    const bool is_move = name == "to" || name == "type_as";
    // Of the results.
    Place place = Place::unknown;

    void choose_place() {
        const auto is_known = [](const at::Tensor &tensor) { return place_of(tensor) != Place::unknown; };
        place = reads_mps ? Place::mps : std::ranges::all_of(inputs, is_known) ? Place::cpu : Place::unknown;
        if (is_move && inputs.size() == 2) place = place_of(inputs[1]);
        // PyTorch's formulas name the CPU where a Mac's would name MPS.
        if (caller == Caller::autograd && !reads_mps) place = Place::unknown;
        for (c10::IValue &argument : std::span(arguments, schema.arguments().size())) {
            if (!argument.isDevice()) continue;
            if (argument.toDevice().is_mps()) {
                place = Place::mps;
                argument = c10::Device(c10::kCPU);
            } else if (caller == Caller::extension) {
                place = argument.toDevice().is_cpu() ? Place::cpu : Place::unknown;
            }
        }
    }

    void check_devices() const {
        for (const at::Tensor &input : inputs) {
            if (input.unsafeGetTensorImpl()->is_mps()) assay_refuse("PyTorch's operators on a tensor that `from_blob` has made of a buffer");
            const bool needs_mps = caller == Caller::extension && reads_mps && op.hasTag(at::Tag::pointwise);
            TORCH_CHECK(!needs_mps || place_of(input) != Place::cpu || !input.dim() || !input.numel(),
                        "Expected all tensors to be on the same device, but found at least two devices, mps:0 and cpu!");
        }
    }

    // Reports outputs that kernels wrote in part, where it is plain that every element is used.
    void check_reads() const {
        const bool selects = name.starts_with("clone") || name.starts_with("where") || name.starts_with("masked_fill");
        if (!(is_move && place == Place::cpu) && (!op.hasTag(at::Tag::pointwise) || selects)) return;
        for (const at::Tensor &input : inputs) {
            if (!is_on_mps(input) || !input.is_non_overlapping_and_dense()) continue;
            const size_t first = input.storage_offset() * input.itemsize();
            const bool is_output = schema.is_mutable() && &input == &inputs.back();
            if (!is_output) check_read(*storage_of(input), first, first + input.nbytes());
        }
    }

    // Marks a result that has new memory, and says whether that took work.
    bool mark(const at::Tensor &result) const {
        c10::StorageImpl *storage = storage_of(result);
        const auto shares = [&](const at::Tensor &input) { return storage_of(input) == storage; };
        if (!storage || std::ranges::any_of(inputs, shares)) return false;
        set_place(storage, place);
        if (!is_on_mps(result)) return result.numel();
        TORCH_CHECK_TYPE(result.scalar_type() != at::kDouble && result.scalar_type() != at::kComplexDouble,
                         "Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64: use float32");
        if (!name.starts_with("empty") && !name.starts_with("new_empty")) return result.numel();
        const auto &context = at::globalContext();
        if (storage->nbytes() && !(context.deterministicAlgorithms() && context.deterministicFillUninitializedMemory())) {
            assay_fill_unwritten(storage->mutable_data(), storage->nbytes());
        }
        return false;
    }

public:
    Call(const c10::OperatorHandle &op, c10::IValue *arguments, std::vector<at::Tensor> inputs)
        : op(op), arguments(arguments), inputs(std::move(inputs)) {}

    void run(torch::jit::Stack &stack) {
        choose_place();
        check_devices();
        const bool changes_device = is_move && (place == Place::mps) != is_on_mps(inputs[0]);
        if (const auto copy = schema.argumentIndexWithName("copy"); copy && changes_device) arguments[*copy] = true;
        // On a Mac it would be later in the stream.
        if (reads_mps) run_encoded();
        const bool is_checked = caller == Caller::extension && (reads_mps || place == Place::mps);
        if (is_checked) check_reads();

        Calling inside(Caller::python);
        op.callBoxed(stack);
        if (changes_device && name == "type_as" && storage_of(stack.back().toTensor()) == storage_of(inputs[0])) {
            stack.back() = inputs[0].clone();
        }
        const bool writes = schema.is_mutable() && !op.hasTag(at::Tag::inplace_view) && !inputs.empty() && inputs[0].numel();
        bool does_work = writes || name == "item";
        std::vector<at::Tensor> results;
        for (const c10::IValue &result : torch::jit::last(stack, schema.returns().size())) add_tensors(result, results);
        for (const at::Tensor &result : results) does_work |= !schema.is_mutable() && mark(result);
        if (is_checked && does_work) note_operator(name);
    }
};

void call_operator(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack) {
    const size_t count = op.schema().arguments().size();
    std::vector<at::Tensor> inputs;
    for (const c10::IValue &argument : torch::jit::last(*stack, count)) add_tensors(argument, inputs);
    const auto has = [&](c10::DispatchKey key) { return op.hasKernelForDispatchKey(key); };
    const bool is_on_device = (has(c10::DispatchKey::MPS) || has(c10::DispatchKey::AutogradMPS)) && std::ranges::any_of(inputs, is_on_mps);
    if (op.schema().name().starts_with("aten::") && !is_on_device) {
        return Call(op, stack->data() + stack->size() - count, std::move(inputs)).run(*stack);
    }
    keys = keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, KEY);
    Calling inside(Caller::extension);
    // The key of the higher back end wins.
    op.redispatchBoxed(is_on_device ? keys | c10::DispatchKeySet(c10::BackendComponent::MPSBit) : keys, stack);
}

// Never undone, as a thread may have the key to its end.
const bool is_registered = [] {
    auto *library = new torch::Library(torch::Library::IMPL, "_", KEY, __FILE__, __LINE__);
    library->fallback(torch::CppFunction::makeFromBoxedFunction<&call_operator>());
    return true;
}();

}

Caller set_caller(Caller inner) {
    const bool is_followed = c10::impl::tls_is_dispatch_key_included(KEY);
    if (is_followed != (inner != Caller::python)) c10::impl::tls_set_dispatch_key_included(KEY, !is_followed);
    return std::exchange(caller, inner);
}

void follow_operators() { set_caller(caller); }

}
