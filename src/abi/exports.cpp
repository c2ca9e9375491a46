// The library's entry points: the libttsim ABI, which UMD loads, and two of our own. UMD serialises its calls.
#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "abi/settings.h"

namespace ttcpu {
namespace {

constexpr int kFaultStatus = 70;

class Callbacks final : public HostMemory {
public:
    using Read = void (*)(u64 address, void* data, u32 bytes);
    using Write = void (*)(u64 address, const void* data, u32 bytes);

    void read(u64 address, void* data, u32 bytes) override { given(reader)(address, data, bytes); }
    void write(u64 address, const void* data, u32 bytes) override { given(writer)(address, data, bytes); }

    Read reader = nullptr;
    Write writer = nullptr;

private:
    template <class Callback>
    static Callback given(Callback callback) {
        if (callback == nullptr)
            fail(FaultKind::kWildAddress, "The card reaches for host memory, but the host gave it none.");
        return callback;
    }
};

struct Library {
    Callbacks host;
    Machine* machine = nullptr;  // never destroyed with the process: UMD may call in from its own destructors
    pid_t owner = 0;
    std::chrono::nanoseconds time_inside{};
} library;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): the ABI has no handle

[[noreturn]] void end_with(Fault fault) {
    if (library.machine != nullptr) {
        if (!fault.chip && library.machine->layout().chips() == 1) fault.chip = 0;
        fault.architecture = library.machine->spec().name;
    }
    std::fflush(nullptr);
    std::fputs(fault.report().c_str(), stderr);
    std::_Exit(kFaultStatus);  // other threads are inside TT-Metal, so destructors could hang
}

/// The ABI cannot return a fault, so one ends the process.
template <class Action>
auto reporting(Action action) noexcept {
    try {
        return action();
    } catch (const Fault& fault) {
        end_with(fault);
    } catch (const std::exception& error) {
        end_with({FaultKind::kHostResource, error.what()});
    }
}

Machine& machine() {
    if (library.machine == nullptr) fail(FaultKind::kBadSetting, "the card is used before libttsim_init.");
    return *library.machine;
}

Coordinate coordinate(u32 x, u32 y) { return {u8(std::min(x, 63U)), u8(std::min(y, 63U))}; }

Coordinate parse_coordinate(std::string_view text) {
    const std::string_view x = text.substr(0, text.find(','));
    return coordinate(u32(std::stoul(std::string(x))), u32(std::stoul(std::string(text.substr(x.size() + 1)))));
}

}  // namespace
}  // namespace ttcpu

using namespace ttcpu;  // NOLINT(google-build-using-namespace)

#pragma GCC visibility push(default)
extern "C" {

void libttsim_exit() {
    // A forked child has neither the card's memory nor its threads.
    if (getpid() == library.owner) delete library.machine;
    library.machine = nullptr;
}

void libttsim_init() {
    libttsim_exit();
    reporting([] { library.machine = new Machine(settings_from_environment(), library.host); });
    library.owner = getpid();
    library.time_inside = {};
}

void libttsim_set_pci_dma_mem_callbacks(Callbacks::Read read, Callbacks::Write write) {
    library.host.reader = read;
    library.host.writer = write;
}

u32 libttsim_pci_config_rd32(u32 bus_device_function, u32 offset) {
    if (bus_device_function % 8 != 0) return ~0U;
    return reporting([&] { return machine().read_configuration(offset, bus_device_function / 8); });
}

void libttsim_pci_mem_rd_bytes(u64 address, void* data, u32 bytes) {
    reporting([&] { machine().read(address, data, bytes); });
}

void libttsim_pci_mem_wr_bytes(u64 address, const void* data, u32 bytes) {
    reporting([&] { machine().write(address, data, bytes); });
}

void libttsim_tile_rd_bytes(u32 x, u32 y, u64 address, void* data, u32 bytes) {
    reporting([&] { machine().peek(coordinate(x, y), address, data, bytes); });
}

void libttsim_tile_wr_bytes(u32 x, u32 y, u64 address, const void* data, u32 bytes) {
    reporting([&] { machine().poke(coordinate(x, y), address, data, bytes); });
}

void libttsim_clock(u32 /*cycles*/) {
    const auto start = std::chrono::steady_clock::now();
    reporting([] {
        if (machine().clock()) machine().check_none_paused();
    });
    library.time_inside += std::chrono::steady_clock::now() - start;
}

const char* ttcpu_simd_path() {
    return reporting([] { return name_of(settings_from_environment().simd).data(); });
}

/// For the benchmark and the tests. "NAME X,Y" asks for one tile's count.
u64 ttcpu_counter(const char* name) {
    return reporting([query = std::string_view(name)] {
        const std::string_view which = query.substr(0, query.find(' '));
        const auto tile =
            which == query ? std::nullopt : std::optional(parse_coordinate(query.substr(which.size() + 1)));
        const Counters counters = library.machine != nullptr ? library.machine->counters(tile) : Counters{};
        if (which == "kernel_runs") return counters.kernel_runs;
        if (which == "rounds") return counters.rounds;
        if (which == "riscv_instructions") return counters.riscv_instructions;
        if (which == "tensix_instructions") return counters.tensix_instructions;
        if (which != "card_nanoseconds") fail(FaultKind::kBadSetting, "there is no counter '{}'.", which);
        return u64(library.time_inside.count());
    });
}
}
#pragma GCC visibility pop
