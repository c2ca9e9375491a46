#include "host/python_host.h"

#include <dlfcn.h>

namespace ttcpu::python {
namespace {

template <class Function>
Function* find(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace

// Python's manual offers these functions to debuggers, which do not hold its lock either.
int thread_count() {
    auto* const main_interpreter = find<void*()>("PyInterpreterState_Main");
    void* const interpreter = main_interpreter != nullptr ? main_interpreter() : nullptr;
    if (interpreter == nullptr) return 0;
    auto* const next = find<void*(void*)>("PyThreadState_Next");
    int count = 0;
    for (void* thread = find<void*(void*)>("PyInterpreterState_ThreadHead")(interpreter); thread != nullptr;
         thread = next(thread))
        ++count;
    return count;
}

void simulate_signal(int signal) {
    if (auto* const set_interrupt = find<int(int)>("PyErr_SetInterruptEx")) set_interrupt(signal);
}

}  // namespace ttcpu::python
