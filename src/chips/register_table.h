// A device's registers as data. The bus finds in a table what an access does; tools and messages find names there.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/fault.h"

namespace ttcpu {

struct AddressRange {
    u32 start, bytes;

    [[nodiscard]] constexpr bool has(u64 address) const { return address - start < bytes; }
};

constexpr u32 kAllBits = ~0U;

/// `Role` is the device's own list of what its registers do. An indexed one starts with `kUnlisted`, for the gaps.
template <class Role>
struct Register {
    u32 offset;
    std::string_view name;
    Role role;
    u32 words = 1;
    u32 unbuilt_bits = 0;  // whose effect is not built, so that a write which changes one is refused
};

/// Rows that share a base address. A group may repeat, as for each of a device's queues.
template <class Role>
struct RegisterGroup {
    u32 base;
    std::span<const Register<Role>> rows;
    u32 copies = 1, stride = 0;
    std::string_view copy_name = {};
};

/// A word of a register.
template <class Role>
struct RegisterPlace {
    const RegisterGroup<Role>* group;
    const Register<Role>* row;
    u32 copy, word;

    [[nodiscard]] std::string name() const {
        std::string text(row->name);
        if (row->words != 1) text += formatted("[{}]", word);
        if (!group->copy_name.empty()) text += formatted(" of {} {}", group->copy_name, copy);
        return text;
    }

    void refuse_unbuilt_changes(u32 address, u32 old, u32 value) const {
        if (const u32 changed = (old ^ value) & row->unbuilt_bits; changed != 0)
            fail_at(FaultKind::kUnimplemented, address, "tt-cpu does not implement the bits {:#x} of {}.", changed,
                    name());
    }

    [[noreturn]] void refuse(u64 address) const {
        fail_at(FaultKind::kUnimplemented, address, "tt-cpu does not implement {}.", name());
    }
};

/// Searches for the first row that holds the address.
template <class Role>
constexpr std::optional<RegisterPlace<Role>> locate(std::span<const RegisterGroup<Role>> groups, u64 address) {
    for (const RegisterGroup<Role>& group : groups) {
        if (address < group.base) continue;
        const u64 copy = group.copies == 1 ? 0 : (address - group.base) / group.stride;
        if (copy >= group.copies) continue;
        const u64 offset = address - group.base - copy * group.stride;
        for (const Register<Role>& row : group.rows)
            if (const u64 word = (offset - row.offset) / 4; word < row.words)
                return RegisterPlace<Role>{&group, &row, u32(copy), u32(word)};
    }
    return std::nullopt;
}

/// Groups, and an index by address, which makes a look-up one load. `table_of` builds one as it is compiled.
template <class Role>
struct RegisterTable {
    static_assert(Role::kUnlisted == Role{}, "GCC 12 emits zeros for the gaps in an index");

    struct Entry {
        Role role = Role::kUnlisted;
        u8 copy = 0;
        u16 slot = 0;  // numbers the words of all rows, for a device that keeps their values in one array
    };

    std::span<const RegisterGroup<Role>> groups;
    std::span<const Entry> index;
    u32 first = 0, slots = 0;

    [[nodiscard]] constexpr Entry operator[](u32 address) const {
        const u32 word = (address - first) / 4;
        return word < index.size() ? index[word] : Entry{};
    }

    [[nodiscard]] constexpr std::optional<RegisterPlace<Role>> place_of(u32 address) const {
        return locate(groups, address);
    }

    [[nodiscard]] std::string name_of(u32 address) const {
        const auto place = place_of(address);
        return place ? place->name() : "";
    }
};

/// The offset of the first row that has this role.
template <class Role>
constexpr u32 offset_of(const auto& rows, Role role) {
    return std::ranges::find(rows, role, &Register<Role>::role)->offset;
}

/// Calls `visit(address, place)` for each word of each register.
template <class Role, class Visit>
constexpr void for_each_word(std::span<const RegisterGroup<Role>> groups, Visit visit) {
    for (const RegisterGroup<Role>& group : groups)
        for (u32 copy = 0; copy < group.copies; ++copy)
            for (const Register<Role>& row : group.rows)
                for (u32 word = 0; word < row.words; ++word)
                    visit(group.base + copy * group.stride + row.offset + 4 * word,
                          RegisterPlace<Role>{&group, &row, copy, word});
}

template <class Role, const auto& kGroups>
class RegisterIndex {
    using Entry = RegisterTable<Role>::Entry;

    struct Extent {
        u32 first = ~0U, last = 0, slots = 0;
    };

    static constexpr Extent kExtent = [] {
        Extent extent;
        for_each_word<Role>(kGroups, [&](u32 address, RegisterPlace<Role> /*place*/) {
            extent = {std::min(extent.first, address), std::max(extent.last, address), extent.slots + 1};
        });
        return extent;
    }();

    static constexpr auto kEntries = [] {
        std::array<Entry, (kExtent.last - kExtent.first) / 4 + 1> entries{};
        u16 slot = 0;
        for_each_word<Role>(kGroups, [&](u32 address, RegisterPlace<Role> place) {
            Entry& entry = entries[(address - kExtent.first) / 4];
            if (entry.role != Role::kUnlisted) throw std::logic_error("Two rows hold one address.");
            entry = {place.row->role, u8(place.copy), slot++};
        });
        return entries;
    }();

public:
    static constexpr RegisterTable<Role> kTable{kGroups, kEntries, kExtent.first, kExtent.slots};
};

template <const auto& kGroups>
constexpr auto table_of() {
    return RegisterIndex<decltype(kGroups[0].rows[0].role), kGroups>::kTable;
}

}  // namespace ttcpu
