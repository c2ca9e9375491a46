// The driver's ioctl and mmap. Numbers and layouts are those of version 2 of its interface.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <set>
#include <string>

#include "host/driver/libc.h"
#include "host/driver/windows.h"

namespace ttcpu::driver {
namespace {

constexpr u32 kRequestFamily = 0xFA;
constexpr u8 kDriverVersion[] = {2, 7, 0};  // as in python/ttcpu/_driver/files.py
constexpr u64 kHostPage = 4096, kGiB = 1 << 30;
constexpr u32 kWindowRegisters = 0x1FC0'0000;

// An offset for mmap is a BAR's number, then the offset in that BAR.
constexpr u32 kBarShift = 40;
constexpr u64 mapping_offset(u64 bar, u64 offset) { return bar << kBarShift | offset; }

u64 bar_bytes(const PcieSpec& link, u64 bar) {
    return bar == 0 ? 512 << 20 : bar == 2 ? 1 << 20 : bar == 4 ? link.bar4_bytes : 0;
}

/// The driver never writes more than the caller has room for.
template <class Answer>
int reply(u8* to, u32 room, const Answer& answer) {
    std::memset(to, 0, room);
    std::memcpy(to, &answer, std::min<size_t>(room, sizeof answer));
    return 0;
}

/// Each request returns 0 or an error number.
class Device {
public:
    explicit Device(const Node& node) : node_(node) {}

    int serve(u32 request, u8* data) {
        switch (request) {
            case 0: return describe_device(data);
            case 2: return describe_bars(data);
            case 5: return describe_driver(data);
            case 6: return reset(data);
            case 7: return pin(data);
            case 8: return control_lock(data);
            case 10: return card_.unpin(node_, read_as<u64>(data)) ? 0 : EINVAL;
            case 11: return allocate_window(data);
            case 12: return windows_.erase(read_as<u32>(data)) != 0 ? 0 : EINVAL;
            case 13: return aim_window(data);
            case 14:            // a write for when the process dies, which this card does not outlive
            case 15: return 0;  // power is not modelled
            default: complain("tt-cpu does not implement the driver's request " + std::to_string(request) + ".");
        }
        return EINVAL;
    }

private:
    int describe_device(u8* data) const {
        const u32 identity = card_.read_configuration(node_, 0);
        const struct {
            u32 bytes;
            u16 vendor, device, subsystem_vendor, subsystem, address, largest_buffer_bits, domain, padding;
        } answer{
            sizeof answer, u16(identity), u16(identity >> 16), u16(identity), node_.subsystem, node_.shown_address, 28};
        return reply(data + 4, read_as<u32>(data), answer);
    }

    static int describe_driver(u8* data) {
        const struct {
            u32 bytes, interface;
            u8 major, minor, patch, padding;
        } answer{sizeof answer, 2, kDriverVersion[0], kDriverVersion[1], kDriverVersion[2]};
        return reply(data + 4, read_as<u32>(data), answer);
    }

    /// Each BAR is listed twice: uncached, and with combined writes.
    int describe_bars(u8* data) const {
        std::array<std::array<u64, 3>, 6> answer{};
        for (u32 n = 0; n < answer.size(); ++n)
            answer[n] = {n + 1, mapping_offset(n & ~1U, 0), bar_bytes(card_.link(), n & ~1U)};
        return reply(data + 8, read_as<u32>(data) * sizeof answer[0], answer);
    }

    int reset(u8* data) {
        constexpr u32 kByConfiguration = 2, kChip = 4, kBoard = 5, kLastStep = 6;
        const auto step = read_as<u32>(data + 4);
        if (step > kLastStep) return EINVAL;
        if (step == kByConfiguration || step == kChip || step == kBoard) card_.reset();
        return reply(data + 8, read_as<u32>(data), std::array<u32, 2>{8, 0});
    }

    /// An address for DMA is arbitrary, so it is the one on the NoC too. Those that are asked for count from the
    /// bottom.
    int pin(u8* data) {
        constexpr u32 kOnNoc = 1, kFromTop = 2;
        const auto flags = read_as<u32>(data + 4);
        const auto start = read_as<u64>(data + 8), bytes = read_as<u64>(data + 16);
        if (bytes == 0 || (start | bytes) % kHostPage != 0) return EINVAL;
        if (msync(std::bit_cast<void*>(start), bytes, MS_ASYNC) != 0) return EFAULT;
        const auto address = card_.pin(node_, start, bytes, !flag(flags, kOnNoc) || flag(flags, kFromTop));
        return address ? reply(data + 24, read_as<u32>(data), std::array{*address, *address}) : ENOMEM;
    }

    int control_lock(u8* data) {
        constexpr u32 kLocks = 64, kAcquire = 0, kRelease = 1, kTest = 2;
        const u32 action = read_as<u32>(data + 4), lock = data[8];
        if (lock >= kLocks || action > kTest) return EINVAL;
        const bool answer = action == kAcquire   ? locks_.insert(lock).second
                            : action == kRelease ? locks_.erase(lock) != 0
                                                 : locks_.contains(lock);
        return reply(data + 12, read_as<u32>(data), u8(answer));
    }

    int allocate_window(u8* data) {
        u32 id = 0;
        std::array<u64, 5> used_of_bar{};
        int error = EINVAL;
        for (const TlbGroup& group : card_.link().tlbs)
            for (u32 n = 0; n < group.count; ++n, ++id, used_of_bar[group.bar] += u64{1} << group.window_bits) {
                if (read_as<u64>(data) != u64{1} << group.window_bits) continue;
                error = ENOMEM;
                if (!windows_.emplace(id, group.window_bits).second) continue;
                const u64 offset = mapping_offset(group.bar, used_of_bar[group.bar]);
                return reply(data + 16, 32, std::array<u64, 3>{id, offset, offset});
            }
        return error;
    }

    int aim_window(const u8* data) {
        struct Aim {
            u32 id;
            u64 address;
            u16 end_x, end_y, start_x, start_y;
            u8 noc, broadcasts;
        };
        const auto aim = read_as<Aim>(data);
        const auto window = windows_.find(aim.id);
        if (window == windows_.end() || aim.address % (u64{1} << window->second) != 0) return EINVAL;
        const PcieSpec& link = card_.link();
        const u32 route = aim.end_x | aim.end_y << 6 | aim.start_x << 12 | aim.start_y << 18 | aim.noc << 24 |
                          aim.broadcasts << (link.tlb_register_bytes == 8 ? 25 : 26);
        __extension__ const auto setting = static_cast<unsigned __int128>(route)
                                               << (link.address_bits - window->second) |
                                           aim.address >> window->second;
        card_.write(card_.bar(node_, 0) + kWindowRegisters + aim.id * link.tlb_register_bytes, &setting,
                    link.tlb_register_bytes);
        return 0;
    }

    Card& card_ = Card::get();
    Node node_;
    std::map<u32, u32> windows_;  // those in use, with the bits of their size
    std::set<u32> locks_;
};

int serve_request(int descriptor, u32 request, u8* data) {
    struct Devices {
        std::mutex mutex;
        std::map<u32, Device> by_chip;
    };
    static Devices& devices = *new Devices;
    const std::optional<Node> node = node_of(descriptor);
    if (!node) return EPERM;  // a real card, opened by some other name
    if (data == nullptr) return EFAULT;
    Card::get();
    const std::scoped_lock lock(devices.mutex);
    return devices.by_chip.try_emplace(node->chip, *node).first->second.serve(request, data);
}

void* fail_to_map(int error) {
    errno = error;
    return MAP_FAILED;
}

}  // namespace

// These go straight to the kernel, since an allocator may call them while the originals are being looked up.

int control(int descriptor, u64 request, void* data) TTCPU_IN_PLACE_OF(ioctl);
int control(int descriptor, u64 request, void* data) {
    if (u32(request) >> 8 != kRequestFamily) return int(syscall(SYS_ioctl, descriptor, request, data));
    const int error = serve_request(descriptor, u8(request), static_cast<u8*>(data));
    if (error != 0) errno = error;
    return error != 0 ? -1 : 0;
}

void* map(void* place, u64 bytes, int protection, int flags, int descriptor, u64 offset) TTCPU_IN_PLACE_OF(mmap);
void* map(void* place, u64 bytes, int protection, int flags, int descriptor, u64 offset) {
    if ((flags & MAP_FIXED) != 0 && Card::is_started()) forget_windows(std::bit_cast<u64>(place), bytes);
    if ((flags & MAP_ANONYMOUS) == 0) {
        if (const auto node = (flags & MAP_SHARED) != 0 ? node_of(descriptor) : std::nullopt) {
            const u64 bar = offset >> kBarShift, within = offset - mapping_offset(bar, 0);
            const u64 size = bar_bytes(Card::get().link(), bar);
            if (within > size || bytes > size - within) return fail_to_map(EINVAL);
            return map_window(*node, u32(bar), within, bytes, place, flags);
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
    forget_windows(std::bit_cast<u64>(start), bytes);
    return int(syscall(SYS_munmap, start, bytes));
}

}  // namespace ttcpu::driver
