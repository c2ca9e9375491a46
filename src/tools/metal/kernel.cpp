#include "tools/metal/kernel.h"

#include <elf.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "chips/floorplan.h"

namespace ttcpu::metal {
namespace {

constexpr std::pair<std::string_view, Symbols::Range Symbols::*> kWanted[] = {
    {"__stack_base", &Symbols::stack_base},
    {"cb_interface", &Symbols::buffer_interfaces},
    {"rta_l1_base", &Symbols::argument_base},
    {"crta_l1_base", &Symbols::common_argument_base},
    {"dram_bank_to_noc_xy", &Symbols::dram_bank_places},
    {"bank_to_dram_offset", &Symbols::dram_bank_offsets},
    {"l1_bank_to_noc_xy", &Symbols::l1_bank_places},
    {"bank_to_l1_offset", &Symbols::l1_bank_offsets},
    {"noc_nonposted_writes_acked", &Symbols::acknowledgements_due},
};

/// Empty where the file is too short.
template <class Record>
std::vector<Record> read_records(std::ifstream& file, size_t offset, size_t bytes) {
    std::vector<Record> records(bytes / sizeof(Record));
    file.seekg(std::streamoff(offset));
    file.read(reinterpret_cast<char*>(records.data()), std::streamsize(records.size() * sizeof(Record)));
    return file ? records : std::vector<Record>{};
}

void read_symbols(const std::string& path, Symbols& symbols) {
    std::ifstream file(path, std::ios::binary);
    const auto header = read_records<Elf32_Ehdr>(file, 0, sizeof(Elf32_Ehdr));
    if (header.empty()) return;
    const auto segments = read_records<Elf32_Phdr>(file, header[0].e_phoff, header[0].e_phnum * sizeof(Elf32_Phdr));
    const auto text = std::ranges::find_if(
        segments, [](const Elf32_Phdr& segment) { return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0; });
    if (text != segments.end()) symbols.text_address = text->p_vaddr;
    const auto sections = read_records<Elf32_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf32_Shdr));
    for (const Elf32_Shdr& table : sections) {
        if (table.sh_type != SHT_SYMTAB || table.sh_link >= sections.size()) continue;
        auto names = read_records<char>(file, sections[table.sh_link].sh_offset, sections[table.sh_link].sh_size);
        names.push_back('\0');
        for (const Elf32_Sym& symbol : read_records<Elf32_Sym>(file, table.sh_offset, table.sh_size)) {
            if (ELF32_ST_BIND(symbol.st_info) == STB_LOCAL || symbol.st_name >= names.size()) continue;
            for (const auto& [name, member] : kWanted)
                if (name == &names[symbol.st_name]) symbols.*member = {symbol.st_value, symbol.st_size};
        }
    }
}

/// TT-Metal writes the formats as arrays in a header, whose numbers stand on the line after the name.
std::vector<u8> read_formats(const std::string& path, std::string_view array) {
    std::ifstream file(path);
    std::string line;
    while (std::getline(file, line) && line.find(array) == line.npos) {
    }
    std::getline(file, line);
    std::vector<u8> formats;
    std::istringstream numbers(line);
    for (u32 format = 0; numbers >> format; numbers.ignore()) formats.push_back(u8(format));
    return formats;
}

/// Each is declared as in `constexpr ScratchpadBindingToken name{1u, 16u};`.
std::vector<Symbols::Scratchpad> read_scratchpads(const std::string& path) {
    std::ifstream file(path);
    std::vector<Symbols::Scratchpad> scratchpads;
    for (std::string line; std::getline(file, line);) {
        if (!line.starts_with("constexpr ScratchpadBindingToken ")) continue;
        std::istringstream numbers(line.substr(line.find('{') + 1));
        Symbols::Scratchpad scratchpad{};
        if ((numbers >> scratchpad.argument).ignore(2) >> scratchpad.bytes) scratchpads.push_back(scratchpad);
    }
    return scratchpads;
}

}  // namespace

void Kernel::set_elves(std::vector<std::string> paths) {
    const std::scoped_lock lock(mutex_);
    elves_ = std::move(paths);
}

std::string Kernel::elf(u32 hart) const {
    const std::scoped_lock lock(mutex_);
    const u32 index = is_compute(hart) ? hart - kUnpacker : 0;
    return index < elves_.size() ? elves_[index] : "";
}

const Symbols& Kernel::symbols(u32 hart) const {
    const std::string path = elf(hart);
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = symbols_.try_emplace(hart);
    if (!is_new) return entry->second;
    read_symbols(path, entry->second);
    const std::string generated = path.substr(0, path.rfind('/')) + "/../";
    entry->second.scratchpads = read_scratchpads(generated + "kernel_bindings_generated.h");
    entry->second.formats =
        read_formats(generated + "chlkc_descriptors.h", hart == kPacker ? " pack_dst_format[" : " unpack_src_format[");
    return entry->second;
}

void Kernel::set_argument_count(std::optional<Coordinate> logical, u32 count) {
    const std::scoped_lock lock(mutex_);
    if (logical) {
        argument_counts_[packed(*logical)] = count;
    } else {
        common_argument_count_ = count;
    }
}

u32 Kernel::argument_count(std::optional<Coordinate> logical) const {
    const std::scoped_lock lock(mutex_);
    if (!logical) return common_argument_count_;
    const auto found = argument_counts_.find(packed(*logical));
    return found != argument_counts_.end() ? found->second : 0;
}

}  // namespace ttcpu::metal
