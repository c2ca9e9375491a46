// Vector registers are in the XSAVE format, where each extension's bits form a component of their own.
#include "host/driver/x86_registers.h"

#include <cpuid.h>

namespace ttcpu::driver {
namespace {

constexpr u32 kXmm = 1, kYmmTops = 2, kZmmTops = 6, kHighZmm = 7;
constexpr u32 kKernelMark = 464, kSavedComponents = 472, kComponentsInUse = 512, kHasComponents = 0x4650'5853;

struct Component {
    u32 offset, bytes;
};

Component component(u32 number) {
    static const auto all = [] {  // CPUID is slow in a virtual machine
        std::array<Component, kHighZmm + 1> found{};
        found[kXmm] = {160, 256};
        for (u32 unused = 0; const u32 n : {kYmmTops, kZmmTops, kHighZmm})
            __get_cpuid_count(0xD, n, &found[n].bytes, &found[n].offset, &unused, &unused);
        return found;
    }();
    return all[number];
}

}  // namespace

SavedRegisters::Word& SavedRegisters::general(u32 number) const {
    constexpr int kPlaces[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                               REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return word(kPlaces[number]);
}

template <class Visit>
void SavedRegisters::for_each_part(u32 number, Visit visit) const {
    auto* const area = reinterpret_cast<u8*>(saved_.fpregs);
    const bool has_components = read_as<u32>(area + kKernelMark) == kHasComponents;
    const u32 saved = has_components ? read_as<u32>(area + kSavedComponents) : 1 << kXmm;
    const auto part = [&](u32 which, u32 first_byte, u32 bytes) {
        if (!flag(saved, which)) return;
        const Component place = component(which);
        if (has_components && !flag(area[kComponentsInUse], which)) {  // it is zero, whatever its memory holds
            std::memset(area + place.offset, 0, place.bytes);
            area[kComponentsInUse] |= 1 << which;
        }
        visit(area + place.offset + number % 16 * bytes, first_byte, bytes);
    };
    if (number >= 16) return part(kHighZmm, 0, 64);
    part(kXmm, 0, 16);
    part(kYmmTops, 16, 16);
    part(kZmmTops, 32, 32);
}

SavedRegisters::Vector SavedRegisters::vector(u32 number) const {
    Vector value{};
    for_each_part(number, [&](const u8* part, u32 first, u32 bytes) { std::memcpy(&value[first], part, bytes); });
    return value;
}

void SavedRegisters::set_vector(u32 number, const Vector& value) const {
    for_each_part(number, [&](u8* part, u32 first, u32 bytes) { std::memcpy(part, &value[first], bytes); });
}

}  // namespace ttcpu::driver
