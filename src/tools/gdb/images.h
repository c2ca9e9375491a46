// GDB has one address space, while each core has its kernels wherever dispatch put them. So GDB is shown each kernel's
// code in a window of its own, at addresses that the card does not use, and takes it for a shared library.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/types.h"

namespace ttcpu::debug {

struct Image {
    std::string elf;  // for GDB: see python/ttcpu/_debug/call_lines.py
    std::string source;
    u32 window;
    u32 linked_address;
    u32 data_address;  // variables stay where they are, in each processor's own RAM
    std::vector<u8> text;
};

/// Where a processor has an image.
struct Placement {
    const Image* image = nullptr;
    u32 text_start = 0;
    u32 logical_x = 0, logical_y = 0;

    [[nodiscard]] bool holds(u32 pc) const { return image != nullptr && pc - text_start < image->text.size(); }

    /// From the card's addresses to GDB's, and back. Others than those of the kernel's code are the same in both.
    [[nodiscard]] u32 shown(u32 pc) const { return holds(pc) ? pc - text_start + image->window : pc; }
    [[nodiscard]] u32 real(u32 address) const;

    /// GDB moves some variables' addresses along with the code. This moves them back.
    [[nodiscard]] u32 real_data(u32 address) const;

    /// As `shown`, for a word that may be data. It is taken for a return address if it points just after a call.
    [[nodiscard]] u32 shown_if_return_address(u32 word) const;
};

class Images {
public:
    [[nodiscard]] const Image* find(const std::string& elf) const;

    /// Null if no addresses are left for it.
    const Image* add(const std::string& elf, const std::string& source, std::span<const u8> text);

    /// The one whose code is shown at this address, or null.
    [[nodiscard]] const Image* holding(u32 address) const;

    [[nodiscard]] const std::map<u32, Image>& by_window() const { return images_; }

private:
    static constexpr u32 kFirstWindow = 0x1000'0000, kEndOfWindows = 0xF000'0000, kAlignment = 0x1'0000;

    std::map<u32, Image> images_;
    std::map<std::string, const Image*> by_elf_;
    u32 next_window_ = kFirstWindow;
};

}  // namespace ttcpu::debug
