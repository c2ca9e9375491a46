#include "host/driver/mappings.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>

#include "host/driver/chip.h"
#include "host/driver/libc.h"
#include "host/driver/windows.h"

namespace ttcpu::driver {
namespace {

constexpr u64 kGiB = 1 << 30;

void* fail_to_map(int error) {
    errno = error;
    return MAP_FAILED;
}

/// Gives 0 or an error number.
int find_mapping(const Node& node, int descriptor, u64 offset, Mapping& mapping) {
    Card::get();
    const std::scoped_lock lock(Chip::mutex());
    Chip& chip = Chip::of(node);
    const OpenFile& file = chip.file_of(descriptor);
    if (file.predates_reset) return ENODEV;
    const u64 space = offset >> kSpaceShift, within = offset - offset_of_bar(space);
    mapping.file = file.id;
    if (space != kSpaceOfWindows) {
        const u64 size = bar_bytes(chip.card.link(), space);
        mapping.bar = u32(space);
        mapping.offset = within;
        return within > size || mapping.bytes > size - within ? EINVAL : 0;
    }
    const auto id = u32(within >> kWindowShift);
    if (id >= chip.windows.size() || offset != offset_of_window(id)) return EINVAL;
    const Chip::Window& window = chip.windows[id];
    if (mapping.bytes > u64{1} << window.bits) return EINVAL;
    mapping.bar = window.bar;
    mapping.offset = window.offset;
    mapping.window = id;
    return file.windows.contains(id) ? 0 : EPERM;
}

void forget_mappings(void* start, u64 bytes) {
    if (forget_windows(std::bit_cast<u64>(start), bytes)) Chip::release_closed_files();
}

}  // namespace

// These go straight to the kernel, since an allocator may call them while the originals are being looked up.

void* map(void* place, u64 bytes, int protection, int flags, int descriptor, u64 offset) TTCPU_IN_PLACE_OF(mmap);
void* map(void* place, u64 bytes, int protection, int flags, int descriptor, u64 offset) {
    if ((flags & MAP_FIXED) != 0 && Card::is_started()) forget_mappings(place, bytes);
    if ((flags & MAP_ANONYMOUS) == 0) {
        if (const auto node = (flags & MAP_SHARED) != 0 ? node_of(descriptor) : std::nullopt) {
            Mapping mapping{.bytes = bytes};
            const int error = find_mapping(*node, descriptor, offset, mapping);
            return error != 0 ? fail_to_map(error) : map_window(*node, mapping, place, flags);
        }
    } else if (bytes >= kGiB && (flags & MAP_POPULATE) != 0 && Card::is_started()) {
        // UMD's channels of host memory. Little of them is ever used, and huge pages are kept for real cards.
        if ((flags & MAP_HUGETLB) != 0) return fail_to_map(ENOMEM);
        flags &= ~MAP_POPULATE;
    }
    return std::bit_cast<void*>(syscall(SYS_mmap, place, bytes, protection, flags, descriptor, offset));
}

decltype(map) map64 TTCPU_IN_PLACE_OF(mmap64) __attribute__((alias("mmap")));

int unmap(void* start, u64 bytes) TTCPU_IN_PLACE_OF(munmap);
int unmap(void* start, u64 bytes) {
    forget_mappings(start, bytes);
    return int(syscall(SYS_munmap, start, bytes));
}

}  // namespace ttcpu::driver
