#include "host/driver/chip.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "host/driver/windows.h"

namespace ttcpu::driver {
namespace {

// A node is never read in order, so its position is free to hold the file's id, and all copies of a descriptor share
// it.
constexpr i64 kFirstFileId = 1 << 30;
constexpr u32 kWindowRegisters = 0x1FC0'0000;

struct Chips {
    std::mutex mutex;
    std::map<u32, Chip> by_number;
    u64 next_file_id = kFirstFileId;
};

Chips& chips() {
    static Chips& all = *new Chips;
    return all;
}

std::vector<int> descriptors_of(const Node& node) {
    std::vector<int> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        const int descriptor = std::stoi(entry.path().filename());
        if (const auto other = node_of(descriptor); other && other->chip == node.chip) found.push_back(descriptor);
    }
    return found;
}

}  // namespace

u64 file_id(int descriptor) {
    const i64 position = lseek(descriptor, 0, SEEK_CUR);
    return position >= kFirstFileId && node_of(descriptor) ? position : 0;
}

std::mutex& Chip::mutex() { return chips().mutex; }

Chip& Chip::of(const Node& node) { return chips().by_number.try_emplace(node.chip, node).first->second; }

void Chip::release_closed_files() {
    const std::scoped_lock lock(mutex());
    for (auto& [number, chip] : chips().by_number) chip.release_closed();
}

Chip::Chip(const Node& its_node) : node(its_node) {
    std::array<u64, 5> used_of_bar{};
    for (const TlbGroup& group : card.link().tlbs)
        for (u32 n = 0; n < group.count; ++n) {
            if (group.bar == 0) own_window_ = u32(windows.size());
            windows.push_back({group.bar, group.window_bits, used_of_bar[group.bar]});
            used_of_bar[group.bar] += u64{1} << group.window_bits;
        }
}

OpenFile& Chip::file_of(int descriptor) {
    u64 id = file_id(descriptor);
    if (id == 0) {
        id = chips().next_file_id++;
        lseek(descriptor, i64(id), SEEK_SET);
    }
    if (!files_.contains(id)) {
        const bool asks_for_power = (fcntl(descriptor, F_GETFL) & O_APPEND) != 0;
        files_[id] = {.id = id, .descriptor = descriptor, .power_flags = asks_for_power ? u16{0} : kEveryPowerFlag};
    }
    return files_[id];
}

std::map<u64, OpenFile>& Chip::files() {
    for (const int descriptor : descriptors_of(node)) file_of(descriptor);
    release_closed();
    return files_;
}

bool Chip::is_free(u32 window) const {
    return window != own_window_ &&
           std::ranges::none_of(files_, [&](const auto& file) { return file.second.windows.contains(window); });
}

void Chip::aim(u32 window, const Aim& aim) {
    const PcieSpec& link = card.link();
    const u32 bits = windows[window].bits, noc_bits = link.tlb_register_bytes == 8 ? 1 : 2;
    const u32 corners = field(aim.end_x, 0, 6) | field(aim.end_y, 0, 6) << 6 | field(aim.start_x, 0, 6) << 12 |
                        field(aim.start_y, 0, 6) << 18;
    const u32 manner = field(aim.broadcasts, 0, 1) | field(aim.ordering, 0, 2) << 1 | field(aim.linked, 0, 1) << 3 |
                       field(aim.static_channel, 0, 1) << 4;
    const u32 route = corners | field(aim.noc, 0, noc_bits) << 24 | manner << (24 + noc_bits);
    __extension__ const auto setting =
        static_cast<unsigned __int128>(route) << (link.address_bits - bits) | aim.address >> bits;
    card.write(card.bar(node, 0) + kWindowRegisters + window * link.tlb_register_bytes, &setting,
               link.tlb_register_bytes);
}

void Chip::release_closed() {
    std::erase_if(files_, [&](auto& entry) {
        const OpenFile& file = entry.second;
        const auto is_its = [&](int descriptor) { return file_id(descriptor) == file.id; };
        if (is_its(file.descriptor) || is_mapped(file.id) || std::ranges::any_of(descriptors_of(node), is_its))
            return false;
        release(file);
        return true;
    });
}

void Chip::release(const OpenFile& file) {
    if (const auto& write = file.on_release) {
        const Window& window = windows[own_window_];
        const u64 within = write->address % (u64{1} << window.bits);
        aim(own_window_, {.address = write->address - within, .end_x = write->x, .end_y = write->y, .noc = write->noc});
        card.write(card.bar(node, 0) + window.offset + within, &write->value, sizeof write->value);
    }
    for (const auto& [range, address] : file.pins) card.unpin(node, address);
}

}  // namespace ttcpu::driver
