// The regions of a whole chip, found by their bytes, so that tiles and launches share them.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <shared_mutex>
#include <unordered_map>

#include "riscv/native_compiler.h"
#include "riscv/region.h"

namespace ttcpu::riscv {

class CodeCache {
public:
    /// With `compile`, regions also get native code, on hosts that have a compiler.
    CodeCache(bool extensions, bool compile, Shortcuts shortcuts = {});

    /// The region that starts from word `entry` of `memory`. Any thread may call this.
    const Region& region_at(std::span<const u32> memory, u32 entry);

    [[nodiscard]] NativeEntry native_entry() const { return native_entry_; }

    /// When this is true, the owner should soon forget every region and call `clear`.
    [[nodiscard]] bool is_crowded() const;
    void clear();

private:
    const Region& search_or_add(std::span<const u32> memory, u32 entry);
    [[nodiscard]] const Region* known_region(std::span<const u32> memory, u32 entry, u64 signature) const;

    bool extensions_;
    std::unique_ptr<NativeCompiler> compiler_;
    NativeEntry native_entry_ = nullptr;
    std::shared_mutex mutex_;
    std::deque<Region> regions_;
    std::unordered_multimap<u64, const Region*> by_signature_;
    size_t words_ = 0;
    std::array<std::atomic<const Region*>, 1024> last_found_{};  // by entry: a launch puts the same code in many tiles
};

}  // namespace ttcpu::riscv
