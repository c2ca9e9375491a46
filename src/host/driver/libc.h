// How this library stands in for functions of the C library, and reaches the originals.
#pragma once

#include <string_view>

/// Ends the declaration of a function that takes the place of the C library's `name`.
#define TTCPU_IN_PLACE_OF(name) asm(#name) __attribute__((visibility("default")))

/// The C library's own `name`, as a pointer to `Function`.
#define TTCPU_ORIGINAL_AS(Function, name)                                       \
    ([] {                                                                       \
        static auto* const found = ttcpu::driver::original_as<Function>(#name); \
        return found;                                                           \
    }())
#define TTCPU_ORIGINAL(name) TTCPU_ORIGINAL_AS(decltype(::name), name)

namespace ttcpu::driver {

void* original(const char* name);

template <class Function>
Function* original_as(const char* name) {
    return reinterpret_cast<Function*>(original(name));
}

/// Gives the effect of LD_PRELOAD in a process that is already running: to code that is loaded, and to all that will
/// be.
void take_over_libc();

/// For what no error number could tell the user.
[[noreturn]] void give_up(std::string_view why);
void complain(std::string_view text);

}  // namespace ttcpu::driver
