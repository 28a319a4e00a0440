// How PyTorch's operators, which run at once on the CPU, take their turn in the MPS stream.
#pragma once
#include <string>

namespace assay {

// Has this thread's operators seen by `call_operator`, unless Python is calling one.
void follow_operators();

// Runs all that is encoded, and waits for it. An extension may go on with the command buffer and its encoder.
void run_encoded();
// Checks that an operator could have encoded its work now, as it would on a Mac.
void note_operator(const std::string &name);

// Python's lock, where there is a Python. It is taken before the stream's queue, and never after.
class PythonLock {
    int state;

public:
    PythonLock();
    PythonLock(const PythonLock &) = delete;
    ~PythonLock();
};

}
