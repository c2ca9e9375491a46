// A snapshot in memory. One walk over the state serves both to save and to restore it.
#pragma once

#include <type_traits>
#include <vector>

#include "base/types.h"

namespace ttcpu {

using Snapshot = std::vector<u8>;

class Archive {
public:
    static Archive saving(Snapshot& to) { return {&to, nullptr}; }
    static Archive restoring(const Snapshot& from) { return {nullptr, from.data()}; }

    /// Leaves L1 out, on both ways.
    [[nodiscard]] Archive without_memory() const {
        Archive archive = *this;
        archive.has_memory_ = false;
        return archive;
    }

    [[nodiscard]] bool has_memory() const { return has_memory_; }
    [[nodiscard]] bool restores() const { return saved_ == nullptr; }

    template <class State>
    void plain(State& state) {
        static_assert(std::is_trivially_copyable_v<State>);
        bytes(&state, sizeof state);
    }

    /// Skips pages of zeros, so the memory must be cleared before it is restored.
    void sparse(u8* memory, size_t size);

private:
    Archive(Snapshot* saved, const u8* next) : saved_(saved), next_(next) {}
    void bytes(void* data, size_t size);

    Snapshot* saved_;
    const u8* next_;
    bool has_memory_ = true;
};

}  // namespace ttcpu
