// Lets the Python tests run a program on one hart.
#include <algorithm>

#include "support/hart_rig.h"

using namespace ttcpu;  // NOLINT(google-build-using-namespace)

/// Runs from address 0 until an ebreak. `memory` (64 KiB) and `registers` (32 x, 32 f, the pc) go in and out.
/// Returns 0 at the ebreak, 1 after a fault, and 2 if the program does not end.
extern "C" [[gnu::visibility("default")]] int run_hart(u8* memory, u32* registers, bool native, bool extensions) {
    test::HartRig rig(native, extensions);
    rig.write(0, memory, test::HartRig::kMemoryBytes);
    std::copy_n(registers, 32, rig.hart.x.begin());
    std::copy_n(registers + 32, 32, rig.hart.f.begin());
    int outcome = 1;
    try {
        // Short turns, so that leaving and entering native code is tested too.
        riscv::Stop stop = riscv::Stop::kOutOfFuel;
        while (stop != riscv::Stop::kPaused && rig.hart.retired < 1'000'000) stop = rig.run(150);
        outcome = stop == riscv::Stop::kPaused ? 0 : 2;
    } catch (const Fault&) {
        outcome = 1;
    }
    std::memcpy(memory, rig.memory.data(), test::HartRig::kMemoryBytes);
    std::copy_n(rig.hart.x.begin(), 32, registers);
    std::copy_n(rig.hart.f.begin(), 32, registers + 32);
    registers[64] = rig.hart.pc;
    return outcome;
}
