#include "tools/gdb/threads.h"

namespace ttcpu::debug {
namespace {

constexpr u32 kFirstThread = kIdleThread + 1, kOtherLink = 5;
constexpr std::string_view kPlaceRegisters[] = {"chip", "core_x", "core_y", "logical_x", "logical_y"};

}  // namespace

ThreadId thread_of(std::optional<Processor> processor) {
    return processor ? kFirstThread + processor->tile * Harts::kMost + processor->hart : kIdleThread;
}

std::optional<Processor> processor_of_thread(const Target* target, ThreadId thread) {
    if (thread < kFirstThread) return std::nullopt;
    const u32 tile = (thread - kFirstThread) / Harts::kMost;
    const Processor processor{TileId(tile), (thread - kFirstThread) % Harts::kMost};
    return target != nullptr && processor.tile == tile && target->has(processor) ? std::optional(processor)
                                                                                 : std::nullopt;
}

std::string thread_name(const Target& target, Processor processor) {
    const Topology& topology = target.scene.machine.topology();
    const Coordinate core = topology.core(processor.tile);
    const std::string name = formatted("chip {} core ({},{}) {}", chip_of(processor.tile), core.x, core.y,
                                       processor_name(topology.node(processor.tile).kind, processor.hart));
    const Image* const image = target.placement(processor).image;
    return image != nullptr ? formatted("{} {}", name, image->source.substr(image->source.rfind('/') + 1)) : name;
}

std::array<u32, kRegisters> registers_of(const Target& target, Processor processor) {
    const Placement& placement = target.placement(processor);
    const Coordinate core = target.scene.machine.topology().core(processor.tile);
    std::array<u32, kRegisters> values{};
    std::copy_n(target.hart(processor).x.begin(), kPcRegister, values.begin());
    for (const u32 link : {kReturnAddress, kOtherLink}) values[link] = placement.shown_if_return_address(values[link]);
    std::ranges::copy(std::array<u32, 6>{target.shown_pc(processor), chip_of(processor.tile), core.x, core.y,
                                         placement.logical_x, placement.logical_y},
                      &values[kPcRegister]);
    return values;
}

std::string describe_registers() {
    std::string text = R"(<target><architecture>riscv:rv32</architecture><osabi>none</osabi>)"
                       R"(<feature name="org.gnu.gdb.riscv.cpu">)";
    for (u32 n = 0; n < kPcRegister; ++n) text += formatted(R"(<reg name="x{}" bitsize="32"/>)", n);
    text += R"(<reg name="pc" bitsize="32" type="code_ptr"/></feature><feature name="ttcpu.place">)";
    for (const std::string_view name : kPlaceRegisters)
        text += formatted(R"(<reg name="{}" bitsize="32" save-restore="no" group="place"/>)", name);
    return text + "</feature></target>";
}

}  // namespace ttcpu::debug
