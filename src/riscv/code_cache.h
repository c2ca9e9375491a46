// The regions of a whole chip, found by their bytes, so that tiles and launches share them.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <shared_mutex>
#include <unordered_map>

#include "riscv/compiler.h"
#include "riscv/region.h"

namespace ttcpu::riscv {

class CodeCache {
public:
    /// With a compiler, regions also get native code.
    CodeCache(bool extensions, std::unique_ptr<Compiler> compiler);

    /// The region that starts from word `entry` of `memory`. Any thread may call this.
    const Region& region_at(std::span<const u32> memory, u32 entry);

    [[nodiscard]] NativeEntry native_entry() const { return native_entry_; }

    /// When this is true, the owner should soon forget every region and call `clear`.
    [[nodiscard]] bool is_crowded() const;
    void clear();

private:
    const Region& search_or_add(std::span<const u32> memory, u32 entry);
    [[nodiscard]] const Region* known_region(std::span<const u32> memory, u32 entry, u64 signature) const;

    Isa isa_;
    std::unique_ptr<Compiler> compiler_;
    NativeEntry native_entry_;
    std::shared_mutex mutex_;
    std::deque<Region> regions_;
    std::unordered_multimap<u64, const Region*> by_signature_;
    size_t words_ = 0;
    std::array<std::atomic<const Region*>, 1024> last_found_{};  // by entry: a launch puts the same code in many tiles
};

}  // namespace ttcpu::riscv
