#include "tools/findings/scene.h"

namespace ttcpu {
namespace {

/// Adds the kernel whose code holds the pc, if one does.
void find_ethernet_kernel(const Scene& scene, HartTile& tile, Place& place) {
    for (u32 n = 0; n < tile.harts().size(); ++n) {
        metal::Launch::Processor processor = scene.mailboxes(tile).ethernet_processor(n);
        const auto kernel = processor.is_enabled ? scene.host.kernel(processor.kernel_id) : nullptr;
        if (!kernel) continue;
        // Wormhole's firmware calls a kernel where it was linked, which is mostly in the instruction RAM.
        if (scene.machine.spec().ethernet_instruction_ram) processor.text_start = kernel->symbols(0).text_address;
        if (!processor.holds(place.pcs[0])) continue;
        place.kernel = kernel;
        place.text_start = processor.text_start;
        place.text_bytes = processor.text_bytes;
    }
}

}  // namespace

std::shared_ptr<const metal::Kernel> Scene::kernel(HartTile& worker, u32 hart) const {
    const metal::Launch::Processor processor = mailboxes(worker).processor(hart);
    return processor.is_enabled ? host.kernel(processor.kernel_id) : nullptr;
}

bool Scene::runs_program(HartTile& tile) const {
    return tile.node().kind == NodeKind::kWorker && !tile.harts().is_in_reset(metal::kBrisc) &&
           mailboxes(tile).is_go() && has_program(tile);
}

bool Scene::has_program(HartTile& worker) const {
    for (u32 hart = 0; hart < metal::kProcessors; ++hart)
        if (const auto code = kernel(worker, hart)) return !code->is_service();
    return false;
}

Place Scene::place(HartTile& tile, u32 hart, u32 pc) const {
    Place place{.tile = tile.id(), .hart = hart, .pcs = {pc}};
    if (tile.node().kind != NodeKind::kWorker) {
        if (machine.topology().peer(tile.id())) find_ethernet_kernel(*this, tile, place);
        return place;
    }
    const metal::Mailboxes boxes = mailboxes(tile);
    place.kernel = kernel(tile, hart);
    if (!place.kernel) return place;
    place.logical = boxes.logical();
    place.text_start = boxes.processor(hart).text_start;
    place.text_bytes = boxes.processor(hart).text_bytes;
    place.operation = boxes.operation();
    return place;
}

Place Scene::standing(HartTile& tile, u32 hart) const {
    const riscv::Hart& state = tile.harts().hart(hart);
    Place result = place(tile, hart, state.pc);
    result.registers.assign(state.x.begin(), state.x.begin() + 32);
    result.local_ram.assign(state.local.begin(), state.local.begin() + tile.harts().local_bytes(hart));
    return result;
}

std::string Scene::name(TileId tile, u32 hart, TileId seen_from) const {
    const Topology& topology = machine.topology();
    std::string text(processor_name(topology.node(tile).kind, hart));
    if (tile != seen_from) text += formatted(" of core ({},{})", topology.core(tile).x, topology.core(tile).y);
    if (chip_of(tile) == chip_of(seen_from)) return text;
    return formatted("{} on chip {}", text, topology.number_of(chip_of(tile)));
}

std::string counted(u64 count, std::string_view thing) {
    return formatted("{} {}{}", count, thing, count == 1 ? "" : "s");
}

}  // namespace ttcpu
