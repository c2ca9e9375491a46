#include "host/driver/libc.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>
#include <string>

#include "base/types.h"

namespace ttcpu::driver {
namespace {

constexpr int kGiveUpStatus = 70;
constexpr u64 kPage = 4096;

using Functions = std::map<std::string_view, void*>;

// Once the C library's symbols have been changed, looking one up would find its replacement.
constinit std::atomic<const Functions*> displaced = nullptr;  // NOLINT(*-avoid-non-const-global-variables)

class LoadedObject {
public:
    explicit LoadedObject(const dl_phdr_info& object)
        : base(object.dlpi_addr), segments_(object.dlpi_phdr, object.dlpi_phnum) {
        for (const Elf64_Phdr& segment : segments_)
            if (segment.p_type == PT_DYNAMIC)
                for (auto* entry = std::bit_cast<Elf64_Dyn*>(base + segment.p_vaddr); entry->d_tag != DT_NULL; ++entry)
                    tags_[entry->d_tag] = entry->d_un.d_val;
    }

    [[nodiscard]] bool holds(const void* address) const { return protection(std::bit_cast<u64>(address)) != 0; }
    [[nodiscard]] const char* name(const Elf64_Sym& symbol) { return table<char>(DT_STRTAB) + symbol.st_name; }

    /// Only the hash table tells where the symbols end: at the end of its last chain.
    std::span<Elf64_Sym> exported_symbols() {
        const u32* const header = table<u32>(DT_GNU_HASH);
        const std::span buckets(header + 4 + 2 * header[2], header[0]);
        const u32 first = header[1];
        u32 last = first;
        for (const u32 start : buckets) last = std::max(last, start);
        while (buckets.data()[buckets.size() + last - first] % 2 == 0) ++last;
        return {table<Elf64_Sym>(DT_SYMTAB) + first, last + 1 - first};
    }

    void redirect_imports(const Functions& replacements) {
        for (const auto& [start, bytes] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)})
            for (const Elf64_Rela& slot : std::span(table<Elf64_Rela>(start), tags_[bytes] / sizeof(Elf64_Rela))) {
                const auto type = ELF64_R_TYPE(slot.r_info);
                if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) continue;
                const auto found = replacements.find(name(table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(slot.r_info)]));
                if (found != replacements.end())
                    overwrite(std::bit_cast<u64*>(base + slot.r_offset), std::bit_cast<u64>(found->second));
            }
    }

    /// The page stays writable, since lazy binding may need it so.
    void overwrite(u64* word, u64 value) const {
        const auto address = std::bit_cast<u64>(word);
        if (mprotect(std::bit_cast<void*>(address / kPage * kPage), kPage, protection(address) | PROT_WRITE) != 0)
            give_up("cannot put the driver's stand-in under a running program; start it with `ttcpu run --driver`.");
        *word = value;
    }

    u64 base;

private:
    template <class Entry>
    Entry* table(i64 tag) {
        return std::bit_cast<Entry*>(tags_[tag] +
                                     (tags_[tag] < base ? base : 0));  // a read-only table is not relocated
    }

    [[nodiscard]] int protection(u64 address) const {
        for (const Elf64_Phdr& segment : segments_)
            if (segment.p_type == PT_LOAD && address - base - segment.p_vaddr < segment.p_memsz)
                return PROT_READ | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
        return 0;
    }

    std::span<const Elf64_Phdr> segments_;
    std::map<i64, u64> tags_;
};

template <class Visit>
void for_each_object(Visit visit) {
    const auto call = [](dl_phdr_info* object, size_t /*size*/, void* function) {
        (*static_cast<Visit*>(function))(LoadedObject(*object));
        return 0;
    };
    dl_iterate_phdr(call, &visit);
}

Functions own_replacements() {
    Functions replacements;
    for_each_object([&](LoadedObject object) {
        if (!object.holds(&displaced)) return;
        for (const Elf64_Sym& symbol : object.exported_symbols())
            if (symbol.st_shndx != SHN_UNDEF && original(object.name(symbol)) != nullptr)
                replacements[object.name(symbol)] = std::bit_cast<void*>(object.base + symbol.st_value);
    });
    return replacements;
}

}  // namespace

void* original(const char* name) {
    if (const Functions* const functions = displaced) return functions->at(name);
    void* found = dlsym(RTLD_NEXT, name);
    for (const char* const version :
         {"GLIBC_2.2.5", "GLIBC_2.4"})  // __xstat and its like are kept only for old programs
        if (found == nullptr) found = dlvsym(RTLD_NEXT, name, version);
    return found;
}

void take_over_libc() {
    if (displaced != nullptr) return;
    const Functions replacements = own_replacements();
    if (dlsym(RTLD_DEFAULT, "ioctl") == replacements.at("ioctl")) return;  // preloaded
    auto* const originals = new Functions;
    for (const auto& [name, replacement] : replacements) (*originals)[name] = original(std::string(name).c_str());
    displaced = originals;
    for_each_object([&](LoadedObject object) {
        if (!object.holds(originals->at("ioctl"))) return object.redirect_imports(replacements);
        for (Elf64_Sym& symbol : object.exported_symbols())
            if (const auto found = replacements.find(object.name(symbol)); found != replacements.end())
                object.overwrite(&symbol.st_value, std::bit_cast<u64>(found->second) - object.base);
    });
}

void complain(std::string_view text) {
    dprintf(STDERR_FILENO, "tt-cpu: driver: %.*s\n", int(text.size()), text.data());
}

void give_up(std::string_view why) {
    complain(why);
    std::_Exit(kGiveUpStatus);
}

}  // namespace ttcpu::driver

/// For python/ttcpu alone.
extern "C" [[gnu::visibility("default")]] void ttcpu_take_over_libc() { ttcpu::driver::take_over_libc(); }
