#include "host/memory_return.h"

#include <sys/mman.h>

#include "tools/metal/host_hooks.h"

namespace ttcpu {

void return_dram(Machine& machine) {
    std::vector<Dram*> idle;
    u64 bytes = 0;
    for (u32 chip = 0; chip < machine.topology().card().dies.size(); ++chip) {
        if (machine.l2cpus(chip) != nullptr) continue;  // X280 harts outlive a device, and run from DRAM
        idle.push_back(&machine.dram(chip));
        bytes += idle.back()->written_bytes();
    }
    if (bytes <= kMostBytesKept) return;
    for (Dram* const dram : idle) dram->forget();
}

void return_channels() {
    for (const std::span<u8> channel : metal::host_channels()) madvise(channel.data(), channel.size(), MADV_DONTNEED);
}

}  // namespace ttcpu
