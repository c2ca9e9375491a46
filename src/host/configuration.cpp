#include "host/configuration.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "base/json.h"
#include "base/script.h"

namespace ttcpu {
namespace metal {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryMap, mailboxes, subordinate_sync, launch_index, launches, launch_bytes,
                                   launch_count, go_messages, go_index, go_signal, go, logical_x, logical_y,
                                   unreserved_start, firmware_start, firmware_end, config_base, semaphore_offset,
                                   buffer_offset, buffer_mask, buffer_mask_bytes, argument_offsets, text_offsets,
                                   text_sizes, kernel_ids, noc_mode, enables, operation, first_remote_buffer,
                                   ethernet_launch_index, ethernet_launches, ethernet_config_base, received_register,
                                   acked_register)

}  // namespace metal

namespace {

constexpr u32 kConfigurationVersion = 1, kMostThreads = 256;

const char* variable(const std::string& name) {
    return std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): read as a device opens
}

bool is_current(const Json& configuration) {
    for (const auto& [name, value] : configuration.at("variables").items()) {
        const char* const now = variable(name);
        if (value != (now != nullptr ? now : "")) return false;
    }
    return true;
}

Json current_configuration() {
    const char* const text = variable("TTCPU_CONFIG");
    Json given = Json::parse(text != nullptr ? text : "null", nullptr, false);
    if (!given.is_object() || given["version"] != kConfigurationVersion)
        fail(FaultKind::kBadSetting,
             "TTCPU_CONFIG is missing, or is another ttcpu's. Start the program with `ttcpu run`, or after "
             "`eval \"$(ttcpu env)\"`.");
    set_scripts(given.at("scripts"));
    if (is_current(given)) return given;

    static Json& remade = *new Json;  // UMD starts the card twice, and may do so from a destructor
    if (remade.is_null() || !is_current(remade)) {
        const ScriptResult result = run_script("configure", {}, "", STDERR_FILENO);
        if (result.status != 0) fail(FaultKind::kBadSetting, "The card cannot start with these TTCPU_ variables.");
        remade = Json::parse(result.output);
    }
    return remade;
}

Die die_from(const Json& die) {
    return {.board_id = die.at("board"),
            .disabled_lines = die.at("disabled_lines"),
            .disabled_ethernet = die.at("disabled_ethernet"),
            .disabled_dram_bank = optional_of<u8>(die.at("disabled_dram_bank")),
            .place_on_board = die.at("place_on_board"),
            .address = die.at("address"),
            .bus = die.at("bus"),
            .number = optional_of<u16>(die.value("number", Json())),
            .rank = die.value("rank", 0U)};
}

Port port_from(const Json& port) { return {.chip = port.at(0), .channel = port.at(1)}; }

CardSpec card_from(const Json& card) {
    CardSpec result{.name = card.at("name"),
                    .chip = card.at("chip") == std::string(kBlackhole.name) ? &kBlackhole : &kWormhole,
                    .pci_devices = card.at("on_pcie")};
    for (const Json& die : card.at("dies")) result.dies.push_back(die_from(die));
    for (const Json& die : card.value("far_dies", Json::array())) result.far_dies.push_back(die_from(die));
    for (const Json& link : card.at("links"))
        result.links.push_back({port_from(link.at("one")), port_from(link.at("other")), link.at("up")});
    return result;
}

u32 usable_cores() {
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) != 0) return kMostThreads;
    return std::min(u32(CPU_COUNT(&usable)), kMostThreads);
}

ToolSettings tools_from(const Json& tools) {
    const Json& patience = tools.at("patience");
    return {.memory_map = optional_of<metal::MemoryMap>(tools.at("metal_layout")),
            .checks = tools.at("check"),
            .checks_numerics = tools.at("check_numerics"),
            .covers = tools.at("coverage"),
            .profiles = tools.at("profile"),
            .shuffle_seed = optional_of<u64>(tools.at("shuffle")),
            .patience = patience == "off" ? std::numeric_limits<double>::infinity() : optional_of<double>(patience),
            .deadline = optional_of<double>(tools.at("deadline")),
            .gdb_port = optional_of<u16>(tools.at("gdb_port")),
            .gdb_follows_x280 = tools.at("gdb_x280"),
            .gdb_command = tools.at("gdb_command"),
            .compiled = tools.at("compiled")};
}

}  // namespace

Configuration read_configuration() {
    const Json given = current_configuration();
    return {.machine = {.card = card_from(given.at("card")),
                        .threads = optional_of<u32>(given.at("threads")).value_or(usable_cores()),
                        .simd = choose_simd_path(optional_of<std::string>(given.at("simd")).value_or("")),
                        .compiles_riscv = given.at("compile_riscv")},
            .tools = tools_from(given.at("tools")),
            .clock_is_free = given.at("free_clock"),
            .ranks = given.value("ranks", 1U)};
}

}  // namespace ttcpu
