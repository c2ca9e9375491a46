// The driver's ioctl and close. Numbers and layouts are those of version 2 of its interface.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <string>

#include "host/driver/chip.h"
#include "host/driver/libc.h"
#include "host/driver/mappings.h"
#include "host/driver/windows.h"

namespace ttcpu::driver {
namespace {

constexpr u32 kRequestFamily = 0xFA;
constexpr u8 kDriverVersion[] = {2, 7, 0};  // as in python/ttcpu/_driver/files.py
constexpr u64 kHostPage = 4096;
constexpr u32 kMostWindows = 256;
constexpr int kMustWait = -1;

/// The driver never writes more than the caller has room for.
template <class Answer>
int reply(u8* to, u32 room, const Answer& answer) {
    std::memset(to, 0, room);
    std::memcpy(to, &answer, std::min<size_t>(room, sizeof answer));
    return 0;
}

/// Each request returns 0 or an error number, or kMustWait to be made again.
class Requests {
public:
    Requests(const Node& node, int descriptor) : chip_(Chip::of(node)), file_(chip_.file_of(descriptor)) {}

    int serve(u32 request, u8* data) {
        if (file_.predates_reset) return ENODEV;
        switch (request) {
            case 0: return describe_device(data);
            case 2: return describe_bars(data);
            case 5: return describe_driver(data);
            case 6: return reset(data);
            case 7: return pin(data);
            case 8: return control_lock(data);
            case 10: return unpin(data);
            case 11: return allocate_window(data);
            case 12: return free_window(read_as<u32>(data));
            case 13: return aim_window(data);
            case 14: return set_write_on_release(data);
            case 15: return set_power(data);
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
            answer[n] = {n + 1, offset_of_bar(n & ~1U), bar_bytes(card_.link(), n & ~1U)};
        return reply(data + 8, read_as<u32>(data) * sizeof answer[0], answer);
    }

    /// The link's own steps leave the chip as it is. The others end all other files' use of it, but not their locks.
    int reset(u8* data) {
        constexpr u32 kByConfiguration = 2, kByOtherMeans = 3, kLastStep = 6;
        const auto step = read_as<u32>(data + 4);
        if (step > kLastStep) return EINVAL;
        if (step >= kByConfiguration && step != kLastStep) {
            for (auto& [id, other] : chip_.files()) {
                if (id == file_.id) continue;
                other.predates_reset = true;
                other.windows.clear();
            }
            chip_.awaits_reset = step == kByOtherMeans;
            if (step != kByOtherMeans) card_.reset();
        }
        const bool failed = step == kLastStep && chip_.awaits_reset;
        return reply(data + 8, read_as<u32>(data), std::array<u32, 2>{8, u32(failed)});
    }

    /// An address for DMA is arbitrary, so it is the one on the NoC too. Those that are asked for count from the
    /// bottom.
    int pin(u8* data) {
        constexpr u32 kOnNoc = 1, kFromTop = 2, kKnownFlags = 7;
        const auto flags = read_as<u32>(data + 4);
        const auto start = read_as<u64>(data + 8), bytes = read_as<u64>(data + 16);
        if (flags > kKnownFlags || bytes == 0 || (start | bytes) % kHostPage != 0) return EINVAL;
        if (file_.pins.contains({start, bytes})) return EEXIST;
        if (msync(std::bit_cast<void*>(start), bytes, MS_ASYNC) != 0) return EFAULT;
        const auto address = card_.pin(node_, start, bytes, !flag(flags, kOnNoc) || flag(flags, kFromTop));
        if (!address) return ENOMEM;
        file_.pins[{start, bytes}] = *address;
        const u64 on_noc = flag(flags, kOnNoc) || flag(flags, kFromTop) ? *address : 0;
        return reply(data + 24, read_as<u32>(data), std::array{*address, on_noc});
    }

    int unpin(const u8* data) {
        const auto [start, bytes, reserved] = read_as<std::array<u64, 3>>(data);
        const auto found = file_.pins.find({start, bytes / kHostPage * kHostPage});
        if (reserved != 0 || found == file_.pins.end()) return EINVAL;
        card_.unpin(node_, found->second);
        file_.pins.erase(found);
        return 0;
    }

    int control_lock(u8* data) {
        enum Action : u8 { kAcquire, kRelease, kTest, kWaitAndAcquire };
        const u32 action = read_as<u32>(data + 4), lock = data[8];
        if (lock >= kLocks || action > kWaitAndAcquire) return EINVAL;
        const bool is_ours = file_.locks[lock];
        const bool is_held =
            std::ranges::any_of(chip_.files(), [&](const auto& file) { return file.second.locks[lock]; });
        const auto answer = [&](u32 value) { return reply(data + 12, read_as<u32>(data), value); };
        if (action == kTest) return answer(u32(is_held) << 1 | u32(is_ours));
        if (action == kRelease) {
            file_.locks.reset(lock);
            return answer(u32(is_ours));
        }
        if (is_held) return action == kWaitAndAcquire ? kMustWait : answer(0);
        file_.locks.set(lock);
        return answer(1);
    }

    int allocate_window(u8* data) {
        chip_.release_closed();
        int error = EINVAL;
        for (u32 id = 0; id < chip_.windows.size(); ++id) {
            if (read_as<u64>(data) != u64{1} << chip_.windows[id].bits) continue;
            error = ENOMEM;
            if (!chip_.is_free(id)) continue;
            file_.windows.insert(id);
            return reply(data + 16, 32, std::array<u64, 3>{id, offset_of_window(id), offset_of_window(id)});
        }
        return error;
    }

    int free_window(u32 id) {
        if (!file_.windows.contains(id)) return id < kMostWindows ? EPERM : EINVAL;
        if (is_mapped(file_.id, id)) return EBUSY;
        file_.windows.erase(id);
        return 0;
    }

    int aim_window(const u8* data) {
        const auto id = read_as<u32>(data);
        const auto aim = read_as<Aim>(data + 8);
        if (!file_.windows.contains(id)) return id < kMostWindows ? EPERM : EINVAL;
        if (aim.address % (u64{1} << chip_.windows[id].bits) != 0 || !is_on_noc(aim.address)) return EINVAL;
        chip_.aim(id, aim);
        return 0;
    }

    int set_write_on_release(const u8* data) {
        struct Request {
            u32 bytes, flags;
            u8 enabled, x, y, noc;
            u64 address, value;
        };
        const auto asked = read_as<Request>(data);
        if (asked.bytes != sizeof asked || asked.flags != 0 || asked.enabled > 1 || asked.noc > 1 ||
            asked.address % 4 != 0 || !is_on_noc(asked.address) || asked.x > 64 || asked.y > 64)
            return EINVAL;
        file_.on_release.reset();
        if (asked.enabled != 0) file_.on_release = {asked.x, asked.y, asked.noc, asked.address, u32(asked.value)};
        return 0;
    }

    /// A unit stays on while any open file wants it. This card cannot switch one off, so that much is refused.
    int set_power(const u8* data) {
        constexpr u32 kRequestBytes = 40, kMostCounts = 0xEF;
        constexpr u16 kDramTensixAndL2cpu = 0b1110;
        const u32 counts = data[9];
        if (read_as<u32>(data) != kRequestBytes || read_as<u32>(data + 4) != 0 || data[8] != 0 || counts > kMostCounts)
            return EINVAL;
        const auto wanted = u16(read_as<u16>(data + 10) | kEveryPowerFlag << field(counts, 0, 4));  // the rest are on
        u16 of_all = wanted;
        for (const auto& [id, other] : chip_.files())
            if (id != file_.id && !other.predates_reset) of_all |= other.power_flags;
        if ((of_all & kDramTensixAndL2cpu) != kDramTensixAndL2cpu) {
            complain("tt-cpu does not implement switching off the DRAM, the Tensix tiles or the L2CPUs.");
            return EOPNOTSUPP;
        }
        file_.power_flags = wanted;
        return 0;
    }

    [[nodiscard]] bool is_on_noc(u64 address) const {
        return u32(std::bit_width(address)) <= card_.link().address_bits;
    }

    Chip& chip_;
    OpenFile& file_;
    Card& card_ = chip_.card;
    const Node& node_ = chip_.node;
};

int serve_once(int descriptor, u32 request, u8* data) {
    const std::optional<Node> node = node_of(descriptor);
    if (!node) return EPERM;  // a real card, opened by some other name
    if (data == nullptr) return EFAULT;
    Card::get();
    const std::scoped_lock lock(Chip::mutex());
    return Requests(*node, descriptor).serve(request, data);
}

int serve_request(int descriptor, u32 request, u8* data) {
    constexpr u32 kMicrosecondsBetweenTries = 1000;
    for (;;) {
        if (const int error = serve_once(descriptor, request, data); error != kMustWait) return error;
        if (usleep(kMicrosecondsBetweenTries) != 0) return EINTR;
    }
}

}  // namespace

// These go straight to the kernel, since they may be called while the originals are being looked up.

int control(int descriptor, u64 request, void* data) TTCPU_IN_PLACE_OF(ioctl);
int control(int descriptor, u64 request, void* data) {
    if (u32(request) >> 8 != kRequestFamily) return int(syscall(SYS_ioctl, descriptor, request, data));
    const int error = serve_request(descriptor, u8(request), static_cast<u8*>(data));
    if (error != 0) errno = error;
    return error != 0 ? -1 : 0;
}

int close_file(int descriptor) TTCPU_IN_PLACE_OF(close);
int close_file(int descriptor) {
    const int earlier_error = errno;
    const bool is_of_card = Card::is_ours() && file_id(descriptor) != 0;
    errno = earlier_error;
    if (syscall(SYS_close, descriptor) != 0) return -1;
    if (is_of_card) Chip::release_closed_files();
    errno = earlier_error;
    return 0;
}

}  // namespace ttcpu::driver
