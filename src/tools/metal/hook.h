// Stands in for a function of TT-Metal's or TT-NN's, in their tables of imported functions, or at each call in
// a library that has them linked in.
#pragma once

#include <vector>

namespace ttcpu::metal {

struct Hook {
    const char* symbol;
    void** original;
    void* replacement;  // null for a function that is only called
};

template <class Function>
Hook hook(const char* symbol, Function*& original, Function* replacement = nullptr) {
    return {symbol, reinterpret_cast<void**>(&original), reinterpret_cast<void*>(replacement)};
}

/// False, with nothing changed, unless this process has that library and it has every one of the functions.
/// A known build of a stripped library, with TT-Metal inside, stands for any.
bool install(const std::vector<Hook>& hooks, const char* library = "libtt_metal.so");

/// The same, but only for the calls that this library makes. The functions may be those of a library that it needs.
bool install_within(const char* library, const std::vector<Hook>& hooks);

}  // namespace ttcpu::metal
