#include "tools/metal/hook.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <span>
#include <string_view>

#include "base/types.h"
#include "tools/metal/stripped.h"

namespace ttcpu::metal {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): the loader's tables hold addresses as numbers
struct Imports {
    std::span<const ElfW(Rela)> slots;
    const ElfW(Sym) * symbols;
    const char* names;
};

Imports imports_of(const dl_phdr_info& object) {
    std::map<i64, u64> tags;
    for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum))
        if (segment.p_type == PT_DYNAMIC)
            for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment.p_vaddr);
                 entry->d_tag != DT_NULL; ++entry)
                tags[entry->d_tag] = entry->d_un.d_val;
    return {{reinterpret_cast<const ElfW(Rela)*>(tags[DT_JMPREL]), tags[DT_PLTRELSZ] / sizeof(ElfW(Rela))},
            reinterpret_cast<const ElfW(Sym)*>(tags[DT_SYMTAB]),
            reinterpret_cast<const char*>(tags[DT_STRTAB])};
}

/// The slot's page stays writable, since lazy binding may need it so.
void fill_slot(u64 slot, void* function) {
    const auto page = u64(sysconf(_SC_PAGESIZE));
    if (mprotect(reinterpret_cast<void*>(slot / page * page), page, PROT_READ | PROT_WRITE) == 0)
        *reinterpret_cast<void**>(slot) = function;
}
// NOLINTEND(performance-no-int-to-ptr)

struct Patch {
    const std::vector<Hook>& hooks;
    const link_map* only;  // null for all of TT-Metal and TT-NN, and the program
};

int patch_object(dl_phdr_info* object, size_t /*size*/, void* data) {
    const auto& [hooks, only] = *static_cast<const Patch*>(data);
    const std::string_view path = object->dlpi_name;
    const bool is_metal = path.find("tt_metal") != path.npos || path.find("ttnn") != path.npos || path.empty();
    if (only != nullptr ? object->dlpi_addr != only->l_addr : !is_metal) return 0;
    const Imports imports = imports_of(*object);
    for (const ElfW(Rela) & slot : imports.slots) {
        const char* const name = imports.names + imports.symbols[ELF64_R_SYM(slot.r_info)].st_name;
        for (const Hook& one : hooks)
            if (one.replacement != nullptr && std::strcmp(name, one.symbol) == 0)
                fill_slot(object->dlpi_addr + slot.r_offset, one.replacement);
    }
    return 0;
}

bool apply(void* library, Patch patch) {
    for (const Hook& one : patch.hooks) {
        *one.original = dlsym(library, one.symbol);
        if (*one.original == nullptr) return false;
    }
    dl_iterate_phdr(patch_object, &patch);
    return true;
}

bool install_in(StrippedMetal& metal, const std::vector<Hook>& hooks) {
    if (!std::ranges::all_of(hooks, [&](const Hook& one) { return metal.find(one.symbol) != nullptr; })) return false;
    for (const Hook& one : hooks) *one.original = metal.find(one.symbol);
    return std::ranges::all_of(hooks, [&](const Hook& one) {
        return one.replacement == nullptr || metal.redirect(*one.original, one.replacement);
    });
}

}  // namespace

bool install(const std::vector<Hook>& hooks, const char* library) {
    void* const metal = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (metal == nullptr) return StrippedMetal::loaded() != nullptr && install_in(*StrippedMetal::loaded(), hooks);
    return apply(metal, {hooks, nullptr});
}

bool install_within(const char* library, const std::vector<Hook>& hooks) {
    void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    link_map* object = nullptr;
    return handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&object)) == 0 &&
           apply(handle, {hooks, object});
}

}  // namespace ttcpu::metal
