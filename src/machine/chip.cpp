#include "machine/chip.h"

#include "jit/compilers.h"
#include "l2cpu/tile_group.h"
#include "tiles/ethernet.h"
#include "tiles/worker.h"

namespace ttcpu {
namespace {

constexpr size_t kTileBytes = std::max(sizeof(Worker), sizeof(Ethernet));

}  // namespace

Chip::Chip(const Topology& card, u32 number, HostMemory& host, const Kernels& simd, riscv::CodeCache& shared_code,
           const Tools& attached)
    : topology(card),
      floorplan(card.floorplan(number)),
      kernels(simd),
      code(shared_code),
      dram(card.spec()),
      arc(floorplan),
      pcie(floorplan, host),
      tile_memory(floorplan.hart_tiles().size() * kTileBytes, Mapping::Use::kDense),
      tiles(floorplan.hart_tiles().size()),
      tools(attached) {}

Chip::~Chip() = default;

l2cpu::TileGroup& Chip::l2cpu_tiles() {
    if (!l2cpus)
        l2cpus = std::make_unique<l2cpu::TileGroup>(floorplan, *this, tools.probes, tools.policy->x280_seed(), [this] {
            return code.native_entry() != nullptr ? jit::make_x280_compiler() : nullptr;
        });
    return *l2cpus;
}

bool Chip::controls_l2cpus(Node node, u64 address) const {
    return node.kind == NodeKind::kArc && !floorplan.spec().l2cpus.empty() &&
           l2cpu::TileGroup::has_arc_register(address);
}

HartTile& Chip::build_tile(u32 index) {
    const ChipCommons commons{topology, floorplan, dram, code};
    const Node node = floorplan.hart_tiles()[index];
    void* const place = tile_memory.data() + index * kTileBytes;
    if (node.kind == NodeKind::kWorker) {
        tiles[index].reset(new (place) Worker(commons, node, kernels));
    } else {
        tiles[index].reset(new (place) Ethernet(commons, node));
    }
    tiles[index]->start_with(tools);
    return *tiles[index];
}

void Chip::read(u32 noc, Node node, u64 address, void* data, u32 bytes) {
    if (node.has_harts()) return tile(node.index).read(address, data, bytes);
    if (const auto offset = noc::identity_offset(floorplan.spec(), node.kind, address); offset && bytes == 4)
        return write_as(data, noc::read_identity(floorplan, noc, node.place, *offset));
    if (node.kind == NodeKind::kL2cpu) return l2cpu_tiles().tile(l2cpu_number(node.index)).read(address, data, bytes);
    if (controls_l2cpus(node, address)) return l2cpu_tiles().read_arc(address, data, bytes);
    if (node.kind == NodeKind::kPcie) return pcie.read(address, data, bytes);
    if (node.kind == NodeKind::kArc) return arc.read(address, data, bytes);
    std::memcpy(data, dram.for_reading(node.index, address, bytes), bytes);
}

void Chip::write(Node node, u64 address, const void* data, u32 bytes) {
    if (node.has_harts()) return tile(node.index).write(address, data, bytes);
    if (node.kind == NodeKind::kL2cpu) return l2cpu_tiles().tile(l2cpu_number(node.index)).write(address, data, bytes);
    if (controls_l2cpus(node, address)) return l2cpu_tiles().write_arc(address, data, bytes);
    if (node.kind == NodeKind::kPcie) return pcie.write(address, data, bytes);
    if (node.kind == NodeKind::kArc) return arc.write(address, data, bytes);
    dram.write(node.index, address, data, bytes);
    if (l2cpus)
        tools.probes.tell(Probe::kX280Memory, &Listener::on_dram_write, floorplan.chip(), l2cpu::Spot{node, address},
                          bytes);
}

void Chip::take_write(const noc::Packet& packet) {
    for_each_run(packet, [&](u64 address, const u8* data, u32 bytes) { write(packet.to, address, data, bytes); });
}

void Chip::transfer(Archive& archive) {
    dram.transfer(archive);
    arc.transfer(archive);
    pcie.transfer(archive);
    for (u32 index = 0; index < tiles.size(); ++index) {
        bool is_built = tiles[index] != nullptr;
        archive.plain(is_built);
        is_built ? tile(index).transfer(archive) : tiles[index].reset();
    }
    bool has_l2cpus = l2cpus != nullptr;
    archive.plain(has_l2cpus);
    has_l2cpus ? l2cpu_tiles().transfer(archive) : l2cpus.reset();
}

}  // namespace ttcpu
