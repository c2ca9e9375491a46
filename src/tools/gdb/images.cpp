#include "tools/gdb/images.h"

#include <unistd.h>

#include <filesystem>

#include "base/elf_file.h"
#include "base/script.h"
#include "riscv/hart.h"
#include "riscv/instruction.h"

namespace ttcpu::debug {
namespace {

/// It is kept beside the ELF. Without it GDB still works, but knows fewer lines.
std::string copy_for_gdb(const std::string& elf) {
    using std::filesystem::last_write_time;
    const std::string copy = elf + ".gdb-1";  // the number rises when the script would write something else
    std::error_code is_missing;
    const bool is_current = last_write_time(copy, is_missing) > last_write_time(elf, is_missing);
    return is_current || run_script("call_lines", {elf, copy}, "", STDERR_FILENO).status == 0 ? copy : elf;
}

}  // namespace

u32 Placement::real(u32 address) const {
    return image != nullptr && address - image->window < image->text.size() ? address - image->window + text_start
                                                                            : address;
}

u32 Placement::real_data(u32 address) const {
    const u32 unmoved = image != nullptr ? address - image->window + image->linked_address : address;
    return unmoved - riscv::kLocalBase < riscv::kMostLocalBytes ? unmoved : address;
}

u32 Placement::shown_if_return_address(u32 word) const {
    if (word % 4 != 0 || !holds(word) || !holds(word - 4)) return word;
    const riscv::Instruction before = riscv::decode(read_as<u32>(&image->text[word - 4 - text_start]), riscv::kRv32im);
    const bool is_call = riscv::is_jump(before.op) && before.rd != riscv::kSink;
    return is_call ? shown(word) : word;
}

const Image* Images::find(const std::string& elf) const {
    const auto found = by_elf_.find(elf);
    return found != by_elf_.end() ? found->second : nullptr;
}

const Image* Images::add(const std::string& elf, const std::string& source, std::span<const u8> text) {
    const u32 window = next_window_;
    if (window >= kEndOfWindows) return nullptr;
    next_window_ += u32(round_up(text.size() + 1, kAlignment));
    const ElfFile file(elf);
    Image& image = images_[window];
    image = {copy_for_gdb(elf), source, window, file.text_address(), file.data_address(), {text.begin(), text.end()}};
    by_elf_[elf] = &image;
    return &image;
}

const Image* Images::holding(u32 address) const {
    const auto after = images_.upper_bound(address);
    if (after == images_.begin()) return nullptr;
    const Image& image = std::prev(after)->second;
    return address - image.window < image.text.size() ? &image : nullptr;
}

}  // namespace ttcpu::debug
