// The calls between this library and `metal_assay.frameworks._torch_extensions`.
#include <dlfcn.h>
#include <torch/mps.h>

// They are null in a program without Python.
extern "C" {
__attribute__((weak)) int Py_IsInitialized();
__attribute__((weak)) int PyGILState_Ensure();
__attribute__((weak)) void PyGILState_Release(int);
__attribute__((weak)) void *PyImport_GetModuleDict();
__attribute__((weak)) void *PyDict_GetItemString(void *, const char *);
__attribute__((weak)) void *PyObject_CallMethod(void *, const char *, const char *, ...);
__attribute__((weak)) void PyErr_WriteUnraisable(void *);
__attribute__((weak)) void Py_DecRef(void *);
}

namespace assay {
namespace {

constexpr int NO_PYTHON = -1;

bool has_python() { return Py_IsInitialized && Py_IsInitialized(); }

}

PythonLock::PythonLock() : state(has_python() ? PyGILState_Ensure() : NO_PYTHON) {}

PythonLock::~PythonLock() {
    if (state != NO_PYTHON) PyGILState_Release(state);
}

// In a Python that assay has not entered, no tensor is on MPS, and the extension runs as it would without this library.
void announce() {
    if (!has_python()) {
        std::atexit(torch::mps::synchronize);
        return follow_operators();
    }
    PythonLock lock;
    void *module = PyDict_GetItemString(PyImport_GetModuleDict(), "metal_assay.frameworks._torch_extensions");
    Dl_info own;
    if (!module || !dladdr(reinterpret_cast<void *>(&announce), &own)) return;
    void *result = PyObject_CallMethod(module, "attach", "y", own.dli_fname);
    if (!result) {
        PyErr_WriteUnraisable(module);
        assay_refuse("extensions of this version of PyTorch");
    }
    Py_DecRef(result);
    follow_operators();
}

}

extern "C" {

int assay_place_of(c10::StorageImpl *storage) { return int(assay::place_of(storage)); }
void assay_set_place(c10::StorageImpl *storage, int place) { assay::set_place(storage, assay::Place(place)); }
int assay_set_caller(int caller) { return int(assay::set_caller(assay::Caller(caller))); }
void assay_check_storage_read(c10::StorageImpl *storage, size_t first, size_t end) { assay::check_read(*storage, first, end); }
void assay_synchronize() { torch::mps::synchronize(); }

}
