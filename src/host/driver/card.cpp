#include "host/driver/card.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string>

#include "host/driver/libc.h"

namespace ttcpu::driver {
namespace {

// Each chip has a range of its own among the addresses that leave the card.
constexpr u64 kRangeOfChip = u64{1} << 36;

constinit std::atomic<Card*> started =
    nullptr;  // NOLINT(*-avoid-non-const-global-variables): callbacks have no context

template <class Function>
void find(void* library, const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(library != nullptr ? dlsym(library, name) : nullptr);
    if (function == nullptr)
        give_up(std::string("cannot load the card: ") + dlerror());  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

Card& Card::get() {
    static Card& card = *new Card;
    if (card.owner_ != getpid()) give_up("a forked process cannot use its parent's card; start a new program instead.");
    return card;
}

bool Card::is_started() { return started != nullptr; }

bool Card::is_ours() { return is_started() && started.load()->owner_ == getpid(); }

Card::Card() : owner_(getpid()) {
    void* const library = dlopen((std::string(root_folder()) + "/libttcpu.so").c_str(), RTLD_NOW);
    find(library, "libttsim_init", library_.init);
    find(library, "libttsim_set_pci_dma_mem_callbacks", library_.set_callbacks);
    find(library, "libttsim_pci_config_rd32", library_.read_configuration);
    find(library, "libttsim_pci_mem_rd_bytes", library_.read);
    find(library, "libttsim_pci_mem_wr_bytes", library_.write);
    find(library, "libttsim_clock", library_.clock);
    find(library, "ttcpu_tick", library_.tick);
    find(library, "ttcpu_follow_host_waits", library_.follow_host_waits);
    library_.set_callbacks([](u64 address, void* data,
                              u32 bytes) { std::memcpy(data, started.load()->host_memory(address, bytes), bytes); },
                           [](u64 address, const void* data, u32 bytes) {
                               std::memcpy(started.load()->host_memory(address, bytes), data, bytes);
                           });
    library_.init();
    u32 identity = ~0U;
    for (u32 address = 0; identity == ~0U && address <= UINT16_MAX; address += 8)
        identity = library_.read_configuration(address, 0);
    link_ = identity >> 16 == kWormhole.host_link.device_id ? &kWormhole.host_link : &kBlackhole.host_link;
    started = this;
    library_.follow_host_waits();
    // The library's own free clock stops at exit, before TT-Metal's destructors have finished with the card.
    clock_ = std::make_unique<FreeClock>([this] {
        const std::unique_lock lock(reset_mutex_, std::try_to_lock);
        return lock && library_.tick();
    });
}

u32 Card::read_configuration(const Node& node, u32 offset) const {
    return library_.read_configuration(node.card_address, offset);
}

u64 Card::bar(const Node& node, u32 number) const {
    const u32 offset = 0x10 + 4 * number;
    return u64{read_configuration(node, offset + 4)} << 32 | (read_configuration(node, offset) & ~0xFU);
}

void Card::write(u64 address, const void* data, u32 bytes) {
    library_.write(address, data, bytes);
    clock_->nudge();
}

void Card::reset() {
    const std::scoped_lock lock(reset_mutex_);
    library_.init();
    for (const auto& [chip, bar2] : translating_) open_way_to_host(chip, bar2);
}

u64 Card::reach() const { return std::min(link_->host_window_bytes, kRangeOfChip); }

// One region of the address translation unit covers all pins, and `host_memory` does the rest, as an IOMMU would.
void Card::open_way_to_host(u32 chip, u64 bar2) {
    constexpr u32 kHasLongLimit = 1 << 13, kEnabled = 1U << 31;
    const u64 limit = reach() - 1, target = chip * kRangeOfChip;
    const u32 region[] = {kHasLongLimit,   kEnabled, 0, 0, u32(limit), u32(target), u32(target >> 32), 0,
                          u32(limit >> 32)};
    write(bar2 + link_->outbound_regions, region, sizeof region);
}

std::optional<u64> Card::pin(const Node& node, u64 start, u64 bytes, bool from_top) {
    if (const std::scoped_lock lock(reset_mutex_); translating_.emplace(node.chip, bar(node, 2)).second)
        open_way_to_host(node.chip, translating_[node.chip]);
    const std::scoped_lock lock(pins_mutex_);
    const u64 first = node.chip * kRangeOfChip, end = first + reach();
    std::optional<u64> place;
    const auto consider = [&](u64 from, u64 to) {
        if (to - from >= bytes && (from_top || !place)) place = from_top ? to - bytes : from;
    };
    u64 free_from = first;
    for (auto pin = pins_.lower_bound(first); pin != pins_.end() && pin->first < end; ++pin) {
        consider(free_from, pin->first);
        free_from = pin->first + pin->second.bytes;
    }
    consider(free_from, end);
    if (!place) return std::nullopt;
    pins_[*place] = {start, bytes};
    return link_->host_window + *place - first;
}

void Card::unpin(const Node& node, u64 noc_address) {
    const std::scoped_lock lock(pins_mutex_);
    pins_.erase(node.chip * kRangeOfChip + noc_address - link_->host_window);
}

u8* Card::pinned(u32 chip, u64 noc_address, u32 bytes) {
    return host_memory(chip * kRangeOfChip + noc_address - link_->host_window, bytes);
}

u8* Card::host_memory(u64 address, u32 bytes) {
    const std::scoped_lock lock(pins_mutex_);
    if (const auto after = pins_.upper_bound(address); after != pins_.begin()) {
        const auto& [first, pin] = *std::prev(after);
        if (address + bytes - first <= pin.bytes) return std::bit_cast<u8*>(pin.start + address - first);
    }
    give_up("the card reaches for host memory that is not pinned.");
}

}  // namespace ttcpu::driver
