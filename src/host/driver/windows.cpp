#include "host/driver/windows.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <string>
#include <utility>

#include "host/driver/dma_engine.h"
#include "host/driver/libc.h"
#include "host/driver/signals.h"
#include "host/driver/x86_access.h"

namespace ttcpu::driver {
namespace {

class Windows final : public DeviceMemory {
public:
    struct Window {
        u64 bytes, on_bus;
        DmaEngine* engine;  // in BAR 2
        Mapping mapping;
    };

    void add(u64 start, Window window) {
        const std::scoped_lock lock(mutex_);
        by_start_[start] = window;
    }

    bool remove(u64 start, u64 bytes) {
        const std::scoped_lock lock(mutex_);
        const size_t before = by_start_.size();
        by_start_.erase(by_start_.lower_bound(start), by_start_.lower_bound(start + bytes));
        return by_start_.size() != before;
    }

    [[nodiscard]] bool has(u64 file, std::optional<u32> window) const {
        const std::scoped_lock lock(mutex_);
        return std::ranges::any_of(by_start_, [&](const auto& entry) {
            const Mapping& mapping = entry.second.mapping;
            return mapping.file == file && (!window || mapping.window == window);
        });
    }

    [[nodiscard]] bool holds(u64 address) const override { return from(address).has_value(); }

    void read(u64 address, void* data, u32 bytes) override {
        thread_local u64 end_of_last = 0;
        const Window window = from(address).value();
        // A host that polls would keep the card's own thread from the lock. One that reads on is only copying.
        if (std::exchange(end_of_last, address + bytes) != address) card.run_for_waiting_host();
        card.read(window.on_bus, data, bytes);
    }

    void write(u64 address, const void* data, u32 bytes) override {
        const Window window = from(address).value();
        if (window.engine == nullptr || !window.engine->takes(window.on_bus, data, bytes))
            card.write(window.on_bus, data, bytes);
    }

    Card& card = Card::get();
    const pid_t owner = getpid();

private:
    /// The rest of the window that holds `address`.
    std::optional<Window> from(u64 address) const {
        const std::scoped_lock lock(mutex_);
        const auto after = by_start_.upper_bound(address);
        if (after == by_start_.begin()) return std::nullopt;
        const auto& [start, window] = *std::prev(after);
        const u64 offset = address - start;
        if (offset >= window.bytes) return std::nullopt;
        return Window{window.bytes - offset, window.on_bus + offset, window.engine};
    }

    mutable std::mutex mutex_;
    std::map<u64, Window> by_start_;
};

constinit std::atomic<Windows*> windows = nullptr;  // NOLINT(*-avoid-non-const-global-variables): for a signal handler

[[noreturn]] void refuse_instruction(const u8* code) {
    std::string text = "this program reaches the card with an x86 instruction that tt-cpu does not carry out:";
    for (u32 n = 0; n < 8; ++n) {
        char digits[4];
        std::snprintf(digits, sizeof digits, " %02x", code[n]);
        text += digits;
    }
    give_up(text);
}

bool serve_fault(u64 address, ucontext_t& context) {
    Windows& memory = *windows;
    if (!memory.holds(address)) return false;
    Card::get();
    if (!run_access(context, memory)) refuse_instruction(std::bit_cast<u8*>(context.uc_mcontext.gregs[REG_RIP]));
    while (run_access(context, memory)) continue;  // copies are unrolled, and a signal costs far more than an access
    return true;
}

}  // namespace

void* map_window(const Node& node, const Mapping& mapping, void* place, int flags) {
    static Windows& all = *[] {
        windows = new Windows;
        catch_faults_first(serve_fault);
        return windows.load();
    }();
    flags = (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* const start = mmap(place, mapping.bytes, PROT_NONE, flags, -1, 0);
    if (start != MAP_FAILED)
        all.add(std::bit_cast<u64>(start), {mapping.bytes, all.card.bar(node, mapping.bar) + mapping.offset,
                                            mapping.bar == 2 ? DmaEngine::of(node) : nullptr, mapping});
    return start;
}

bool forget_windows(u64 start, u64 bytes) {
    Windows* const all = windows;
    return all != nullptr && all->owner == getpid() && all->remove(start, bytes);
}

bool is_mapped(u64 file, std::optional<u32> window) {
    const Windows* const all = windows;
    return all != nullptr && all->has(file, window);
}

}  // namespace ttcpu::driver
