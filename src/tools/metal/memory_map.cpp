#include "tools/metal/memory_map.h"

#include <charconv>
#include <string>
#include <utility>

namespace ttcpu::metal {
namespace {

constexpr std::pair<const char*, u32 MemoryMap::*> kFields[] = {
    {"mailboxes", &MemoryMap::mailboxes},
    {"subordinate_sync", &MemoryMap::subordinate_sync},
    {"launch_index", &MemoryMap::launch_index},
    {"launches", &MemoryMap::launches},
    {"launch_bytes", &MemoryMap::launch_bytes},
    {"launch_count", &MemoryMap::launch_count},
    {"go_messages", &MemoryMap::go_messages},
    {"go_index", &MemoryMap::go_index},
    {"go_signal", &MemoryMap::go_signal},
    {"go", &MemoryMap::go},
    {"logical_x", &MemoryMap::logical_x},
    {"logical_y", &MemoryMap::logical_y},
    {"unreserved_start", &MemoryMap::unreserved_start},
    {"firmware_start", &MemoryMap::firmware_start},
    {"firmware_end", &MemoryMap::firmware_end},
    {"config_base", &MemoryMap::config_base},
    {"semaphore_offset", &MemoryMap::semaphore_offset},
    {"buffer_offset", &MemoryMap::buffer_offset},
    {"buffer_mask", &MemoryMap::buffer_mask},
    {"buffer_mask_bytes", &MemoryMap::buffer_mask_bytes},
    {"argument_offsets", &MemoryMap::argument_offsets},
    {"text_offsets", &MemoryMap::text_offsets},
    {"text_sizes", &MemoryMap::text_sizes},
    {"kernel_ids", &MemoryMap::kernel_ids},
    {"noc_mode", &MemoryMap::noc_mode},
    {"enables", &MemoryMap::enables},
    {"operation", &MemoryMap::operation},
    {"received_register", &MemoryMap::received_register},
    {"acked_register", &MemoryMap::acked_register},
};
static_assert(std::size(kFields) * sizeof(u32) == sizeof(MemoryMap));

}  // namespace

std::optional<MemoryMap> MemoryMap::parse(std::string_view text) {
    const std::string list = "," + std::string(text);
    MemoryMap map{};
    for (const auto& [name, member] : kFields) {
        const std::string key = std::string(",") + name + "=";
        const size_t at = list.find(key);
        if (at == std::string::npos) return std::nullopt;
        std::from_chars(list.data() + at + key.size(), list.data() + list.size(), map.*member);
    }
    return map;
}

}  // namespace ttcpu::metal
