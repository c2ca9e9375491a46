#include "l2cpu/interrupts.h"

namespace ttcpu::l2cpu {
namespace {

constexpr u32 kPending = 0x1000, kEnables = 0x2000, kEnableStride = 0x80, kThresholds = 0x20'0000,
              kThresholdStride = 0x1000, kClaims = kThresholds + 4, kHighestPriority = 7;

u32 half_of(u64 value, u32 offset) { return u32(value >> 8 * (offset % 8)); }

u64 with_half(u64 value, u32 offset, u32 half) {
    return value ^ u64 { half_of(value, offset) ^ half } << 8 * (offset % 8);
}

bool is_claim(u32 offset) {
    return offset % kThresholdStride == 4 && offset - kClaims < Plic::kContexts * kThresholdStride;
}

}  // namespace

u32 Clint::read(u32 offset, u64 ticks) const {
    if (offset < sizeof software) return software[offset / 4];
    if (offset - kCompare < sizeof compare) return half_of(compare[(offset - kCompare) / 8], offset);
    return offset - kTime < 8 ? half_of(ticks + time_offset, offset) : 0;
}

void Clint::write(u32 offset, u32 value, u64 ticks) {
    if (offset < sizeof software) software[offset / 4] = value & 1;
    if (offset - kTime < 8) time_offset = with_half(ticks + time_offset, offset, value) - ticks;
    if (offset - kCompare >= sizeof compare) return;
    u64& deadline = compare[(offset - kCompare) / 8];
    deadline = with_half(deadline, offset, value);
}

void Plic::sense(const Sources& levels) {
    levels_ = levels;
    pending_ |= levels_ & ~claimed_;
    set_wires();
}

u32 Plic::best(u32 context) const {
    u32 chosen = 0;
    for (u32 source = 1; source < kSources; ++source)
        if (pending_[source] && is_enabled(context, source) && priorities_[source] > priorities_[chosen])
            chosen = source;
    return chosen;
}

// A threshold holds back only the wire, and not a claim.
void Plic::set_wires() {
    wires_ = 0;
    for (u32 context = 0; context < kContexts && pending_.any(); ++context)
        wires_ |= u32(priorities_[best(context)] > thresholds_[context]) << context;
}

u32* Plic::setting(u32 offset) {
    if (offset != 0 && offset < sizeof priorities_) return &priorities_[offset / 4];
    if (offset - kEnables < kContexts * kEnableStride && offset % kEnableStride < sizeof enables_[0])
        return &enables_[(offset - kEnables) / kEnableStride][offset % kEnableStride / 4];
    return is_claim(offset + 4) ? &thresholds_[(offset - kThresholds) / kThresholdStride] : nullptr;
}

u32 Plic::read(u32 offset, bool& changes) {
    if (const u32* const value = setting(offset)) return *value;
    if (offset - kPending < kSources / 8)
        return u32((pending_ >> 8 * (offset - kPending) & Sources(UINT32_MAX)).to_ulong());
    const u32 source = is_claim(offset) ? best((offset - kClaims) / kThresholdStride) : 0;
    if (source == 0) return 0;
    pending_.reset(source);
    claimed_.set(source);
    set_wires();
    changes = true;
    return source;
}

void Plic::write(u32 offset, u32 value) {
    if (u32* const place = setting(offset))
        *place = offset >= kEnables && offset < kThresholds ? value : value & kHighestPriority;
    for (auto& enables : enables_) enables[0] &= ~1U;  // there is no source 0
    if (is_claim(offset) && value < kSources && is_enabled((offset - kClaims) / kThresholdStride, value))
        claimed_.reset(value);
    sense(levels_);
}

u32 MsiCatcher::read(u32 offset, bool& changes) {
    if (offset == 8) return u32(size_ < kCapacity) | u32(has_any()) << 8 | u32(is_high()) << 9;
    if (offset == 12) return margin_;
    if (size_ == 0) return 0;
    changes = true;
    size_ = offset == 4 ? 0 : size_ - 1;
    return offset == 4 ? 0 : queue_[first_++ % kCapacity];
}

void MsiCatcher::write(u32 offset, u32 value) {
    if (offset == 0 && size_ < kCapacity) queue_[(first_ + size_++) % kCapacity] = value;
    if (offset == 12) margin_ = value;
}

}  // namespace ttcpu::l2cpu
