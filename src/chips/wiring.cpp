#include "chips/wiring.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace ttcpu {
namespace {

constexpr u64 kVersion = 1;

void require(bool condition, std::string_view what) {
    if (!condition)
        fail(FaultKind::kBadSetting, "TTCPU_WIRING has a bad {}. `ttcpu run` and `ttcpu env` set it.", what);
}

class Fields {
public:
    explicit Fields(std::string_view text) : left_(text) {}

    u64 next(std::string_view what, u64 most) {
        u64 value = 0;
        const auto [end, error] = std::from_chars(left_.data(), left_.data() + left_.size(), value);
        left_.remove_prefix(size_t(end - left_.data()));
        require(error == std::errc{} && value <= most && (left_.starts_with(',') || left_.starts_with(';')), what);
        left_.remove_prefix(1);
        return value;
    }
    [[nodiscard]] bool are_spent() const { return left_.empty(); }

private:
    std::string_view left_;
};

Die read_die(const ChipSpec& chip, Fields& fields) {
    Die die{.board_id = fields.next("board", ~u64{0}),
            .disabled_lines = u32(fields.next("mask of Tensix lines", low_mask(std::max(chip.width, chip.height)))),
            .disabled_ethernet = u32(fields.next("mask of Ethernet tiles", low_mask(u32(chip.ethernet.size()))))};
    if (const u64 banks = fields.next("mask of DRAM banks", low_mask(u32(chip.dram.size()))))
        die.disabled_dram_bank = u8(std::countr_zero(banks));
    die.place_on_board = u8(fields.next("place on a board", UINT8_MAX));
    die.address = u32(fields.next("chip address", UINT32_MAX));
    die.bus = u8(fields.next("PCI bus", UINT8_MAX));
    return die;
}

Port read_port(const Card& card, Fields& fields) {
    const auto chip = u8(fields.next("link", card.dies.size() - 1));
    const Port port{chip, u8(fields.next("link", UINT8_MAX))};
    require(port.channel + u32(std::popcount(card.dies[chip].disabled_ethernet)) < card.chip->ethernet.size(), "link");
    require(std::ranges::none_of(card.links, [&](const Link& link) { return link.one == port || link.other == port; }),
            "link");
    return port;
}

}  // namespace

Card parse_wiring(std::string_view name, std::string_view text) {
    Fields fields(text);
    require(fields.next("version", kVersion) == kVersion, "version");
    const u64 device = fields.next("kind of chip", UINT16_MAX);
    Card card{.name = std::string(name), .chip = device == kBlackhole.host_link.device_id ? &kBlackhole : &kWormhole};
    require(device == card.chip->host_link.device_id, "kind of chip");
    card.pci_devices = u32(fields.next("count of chips", kMostChips));
    const u64 dies = fields.next("count of chips", kMostChips), links = fields.next("count of links", UINT16_MAX);
    require(card.pci_devices != 0 && card.pci_devices <= dies, "count of chips");
    while (card.dies.size() < dies) card.dies.push_back(read_die(*card.chip, fields));
    while (card.links.size() < links) {
        const Link link{read_port(card, fields), read_port(card, fields), fields.next("link", 1) != 0};
        require(link.one.chip != link.other.chip, "link");
        card.links.push_back(link);
    }
    require(fields.are_spent(), "end");
    return card;
}

}  // namespace ttcpu
