#include "x280/pmp.h"

#include "x280/bus.h"
#include "x280/float.h"

namespace ttcpu::x280 {
namespace {

constexpr u8 kLocked = 0x80, kMatching = 0x18, kTopOfRange = 0x08, kFourBytes = 0x10, kPowerOfTwo = 0x18;
constexpr u64 kWithinGrain = kPageBytes / 4 - 1;  // the registers count in words

}  // namespace

u64 Pmp::address(u32 region) const {
    const bool is_power_of_two = (settings_[region] & kMatching) == kPowerOfTwo;
    return is_power_of_two ? addresses_[region] | kWithinGrain >> 1 : addresses_[region] & ~kWithinGrain;
}

void Pmp::set_configuration(u64 value) {
    for (u32 region = 0; region < kRegions; ++region) {
        u32 setting = (value >> 8 * region) & (kLocked | kMatching | kAllRights);
        if ((setting & kMatching) == kFourBytes) setting |= kPowerOfTwo;  // no region is that small
        if ((setting & right_to(Purpose::kLoad)) == 0) setting &= ~right_to(Purpose::kStore);
        if ((settings_[region] & kLocked) == 0) settings_[region] = u8(setting);
    }
}

void Pmp::set_address(u32 region, u64 value) {
    const bool starts_locked_range =
        region + 1 < kRegions && (settings_[region + 1] & (kLocked | kMatching)) == (kLocked | kTopOfRange);
    if ((settings_[region] & kLocked) == 0 && !starts_locked_range)
        addresses_[region] = value & ones(kPhysicalBits - 2);
}

bool Pmp::covers(u32 region, u64 physical) const {
    const u64 word = physical / 4, own = address(region);
    switch (settings_[region] & kMatching) {
        case kTopOfRange: return word < own && (region == 0 || word >= (addresses_[region - 1] & ~kWithinGrain));
        case kPowerOfTwo: return (word ^ own) <= (own ^ (own + 1));
        default: return false;
    }
}

u32 Pmp::rights(u64 physical, bool is_machine) const {
    if (physical >> kPhysicalBits != 0) return 0;
    for (u32 region = 0; region < kRegions; ++region)
        if (covers(region, physical))
            return is_machine && (settings_[region] & kLocked) == 0 ? kAllRights : settings_[region] & kAllRights;
    return is_machine ? kAllRights : 0;
}

}  // namespace ttcpu::x280
