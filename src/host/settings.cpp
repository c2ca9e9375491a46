#include "host/settings.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>

namespace ttcpu {
namespace {

constexpr u32 kMostThreads = 256;

/// In lower case and without spaces; empty if it is not set.
std::string setting(const char* name) {
    const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): read once, at start-up
    std::string text = value != nullptr ? value : "";
    std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
    std::ranges::transform(text, text.begin(), [](unsigned char letter) { return char(std::tolower(letter)); });
    return text;
}

u32 thread_count(const std::string& text) {
    if (text.empty()) {
        cpu_set_t usable;
        return sched_getaffinity(0, sizeof usable, &usable) == 0 ? std::min(u32(CPU_COUNT(&usable)), kMostThreads)
                                                                 : kMostThreads;
    }
    u32 threads = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), threads);
    if (error != std::errc{} || end != text.data() + text.size() || threads < 1 || threads > kMostThreads)
        fail(FaultKind::kBadSetting, "TTCPU_THREADS is '{}', but must be a number from 1 to {}.", text, kMostThreads);
    return threads;
}

template <class Number>
std::optional<Number> number(const char* name) {
    const std::string text = setting(name);
    if (text.empty()) return std::nullopt;
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size() || text[0] == '-')
        fail(FaultKind::kBadSetting, "{} is '{}', but must be a number that is not negative.", name, text);
    return value;
}

}  // namespace

ToolSettings tool_settings_from_environment() {
    const char* const gdb_command = std::getenv("TTCPU_GDB_COMMAND");  // NOLINT(concurrency-mt-unsafe): as above
    return {.memory_map = metal::MemoryMap::parse(setting("TTCPU_METAL_LAYOUT")),
            .checks = number<u32>("TTCPU_CHECK").value_or(0) != 0,
            .checks_numerics = number<u32>("TTCPU_CHECK_NUMERICS").value_or(0) != 0,
            .profiles = !setting("TTCPU_PROFILE").empty(),
            .shuffle_seed = number<u64>("TTCPU_SHUFFLE"),
            .patience = setting("TTCPU_PATIENCE") == "off" ? std::numeric_limits<double>::infinity()
                                                           : number<double>("TTCPU_PATIENCE"),
            .deadline = number<double>("TTCPU_DEADLINE"),
            .gdb_port = number<u16>("TTCPU_GDB"),
            .gdb_follows_x280 = number<u32>("TTCPU_GDB_X280").value_or(0) != 0,
            .gdb_command = gdb_command != nullptr ? gdb_command : ""};
}

bool clock_is_free() {
    const std::string clock = setting("TTCPU_CLOCK");
    if (!clock.empty() && clock != "host" && clock != "free")
        fail(FaultKind::kBadSetting, "TTCPU_CLOCK is '{}', but must be 'host' or 'free'.", clock);
    return clock == "free";
}

Settings settings_from_environment() {
    const std::string card = setting("TTCPU_CARD"), riscv = setting("TTCPU_RISCV");
    if (!riscv.empty() && riscv != "compile" && riscv != "interpret")
        fail(FaultKind::kBadSetting, "TTCPU_RISCV is '{}', but must be 'compile' or 'interpret'.", riscv);
    return {.card = choose_card(card.empty() ? "p150" : card, setting("TTCPU_HARVEST"), setting("TTCPU_WIRING")),
            .threads = setting("TTCPU_GDB").empty() ? thread_count(setting("TTCPU_THREADS")) : 1,
            .simd = choose_simd_path(setting("TTCPU_SIMD")),
            .compiles_riscv = riscv != "interpret"};
}

}  // namespace ttcpu
