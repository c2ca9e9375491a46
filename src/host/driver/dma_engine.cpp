#include "host/driver/dma_engine.h"

namespace ttcpu::driver {
namespace {

struct Direction {
    u32 doorbell, done_address, done_value, channel;
};
constexpr Direction kToHost{0x10, 0x60, 0x70, 0x200}, kToCard{0x30, 0xCC, 0xDC, 0x300};
constexpr u32 kTransferBytes = 0x08, kTransferFrom = 0x0C, kTransferTo = 0x14;  // in a channel

}  // namespace

DmaEngine::DmaEngine(const Node& node) : chip_(node.chip), bar0_(card_.bar(node, 0)), bar2_(card_.bar(node, 2)) {}

DmaEngine* DmaEngine::of(const Node& node) {
    struct Engines {
        std::mutex mutex;
        std::map<u32, DmaEngine> by_chip;
    };
    static Engines& engines = *new Engines;
    if (!Card::get().link().uses_dma_engine) return nullptr;
    const std::scoped_lock lock(engines.mutex);
    return &engines.by_chip.try_emplace(node.chip, node).first->second;
}

bool DmaEngine::takes(u64 address, const void* data, u32 bytes) {
    const u64 offset = address - bar2_;
    if (offset + bytes > registers_.size()) return false;
    std::memcpy(&registers_[offset], data, bytes);
    if (offset != kToHost.doorbell && offset != kToCard.doorbell) return true;
    const Direction way = offset == kToHost.doorbell ? kToHost : kToCard;
    const auto size = read_as<u32>(&registers_[way.channel + kTransferBytes]);
    const u64 from = pair_at(way.channel + kTransferFrom), to = pair_at(way.channel + kTransferTo);
    if (offset == kToHost.doorbell) {
        card_.run_for_waiting_host();
        card_.read(bar0_ + from, card_.pinned(chip_, to, size), size);
    } else {
        card_.write(bar0_ + to, card_.pinned(chip_, from, size), size);
    }
    write_as(card_.pinned(chip_, pair_at(way.done_address), 4), u32{read_as<u16>(&registers_[way.done_value])});
    return true;
}

}  // namespace ttcpu::driver
