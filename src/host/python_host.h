// The Python interpreter, where the host is one. The library does not link to it.
#pragma once

namespace ttcpu::python {

/// 0 if the host is not Python, since nothing is then known of its threads.
int thread_count();

/// Has Python run its handler of this signal, when its main thread is next free to.
void simulate_signal(int signal);

}  // namespace ttcpu::python
