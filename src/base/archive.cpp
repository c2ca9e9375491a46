#include "base/archive.h"

#include <algorithm>
#include <array>

namespace ttcpu {

void Archive::bytes(void* data, size_t size) {
    if (restores()) {
        std::memcpy(data, next_, size);
        next_ += size;
    } else {
        saved_->insert(saved_->end(), static_cast<u8*>(data), static_cast<u8*>(data) + size);
    }
}

void Archive::sparse(u8* memory, size_t size) {
    static constexpr std::array<u8, 4096> kZeroPage{};
    for (size_t at = 0; at < size; at += kZeroPage.size()) {
        const size_t length = std::min(kZeroPage.size(), size - at);
        bool is_used = !restores() && std::memcmp(memory + at, kZeroPage.data(), length) != 0;
        plain(is_used);
        if (is_used) bytes(memory + at, length);
    }
}

}  // namespace ttcpu
