// Follows TT-Metal's kernel_profiler.hpp, whose zones are empty without Tracy. Here each end of a zone is a RISC-V
// hint, which does nothing on any processor, and which the timing model notes.
#if defined(KERNEL_BUILD) && !defined(PROFILE_KERNEL) && !defined(PROFILE_STREAMING) && !defined(DISPATCH_KERNEL)

namespace ttcpu {
struct Zone {
    bool opened;
    [[gnu::always_inline]] ~Zone() { asm volatile("slti x0, x0, 2"); }
};
}  // namespace ttcpu

#define TTCPU_SPELLING(text) #text
#define TTCPU_QUOTED(text) TTCPU_SPELLING(text)
#define TTCPU_PASTE(a, b) a##b
#define TTCPU_JOINED(a, b) TTCPU_PASTE(a, b)

// The section is never loaded. It holds each mark's address and its name as the source spells it, so any name
// assembles.
#undef DeviceZoneScopedN
#define DeviceZoneScopedN(name)                                                         \
    [[maybe_unused]] const ::ttcpu::Zone TTCPU_JOINED(ttcpu_zone_, __COUNTER__) {       \
        __extension__({                                                                 \
            (void)(name);                                                               \
            asm volatile(                                                               \
                "7701: slti x0, x0, 1\n"                                                \
                ".pushsection .ttcpu_zones, \"\", @progbits\n"                          \
                ".4byte 7701b\n"                                                        \
                ".asciz " TTCPU_QUOTED(TTCPU_QUOTED(name)) "\n.balign 4\n.popsection"); \
            true;                                                                       \
        })                                                                              \
    }

#endif
