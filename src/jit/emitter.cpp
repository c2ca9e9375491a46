#include "jit/emitter.h"

#include <ranges>

namespace ttcpu::jit {
namespace {

using namespace riscv;  // NOLINT(google-build-using-namespace): all that is compiled
using namespace x86;    // NOLINT(google-build-using-namespace): register names

constexpr u32 kKeptByCalls = 2;
constexpr std::array<Register, Allocation::kMost> kHosts{r13d, r15d, esi, edi, r8d, r9d, r10d, r11d};

}  // namespace

Emitter::Emitter(const u8* origin, const Translation& translation, Layout layout, Plan plan, Core* small_core)
    : Assembler(origin),
      translation(translation),
      ax{rax.number, layout.register_bytes},
      cx{rcx.number, layout.register_bytes},
      dx{rdx.number, layout.register_bytes},
      plan_(std::move(plan)),
      probe_(translation.target.probe),
      layout_(layout),
      small_core_(small_core) {}

Register Emitter::host(size_t n) const { return {kHosts[n].number, layout_.register_bytes}; }

Operand Emitter::home_of(u8 reg) const {
    return {layout_.register_bytes, {rbx, layout_.x + layout_.register_bytes * reg}};
}

std::optional<u32> Emitter::constant(u8 reg) const {
    return (site.facts.constants >> reg & 1) != 0 ? std::optional(site.facts.values[reg]) : std::nullopt;
}

Operand Emitter::guest(u8 reg) const {
    const std::vector<u8>& guests = allocation().guests;
    const auto found = std::ranges::find(guests, reg);
    return found != guests.end() ? host(size_t(found - guests.begin())) : home_of(reg);
}

Operand Emitter::value(u8 reg) const { return constant(reg) ? Operand(i32(*constant(reg))) : guest(reg); }

Register Emitter::host_or(u8 reg, Register otherwise) const {
    const Operand place = guest(reg);
    return place.is_register() ? place.address.base : otherwise;
}

Register Emitter::loaded(u8 reg, Register scratch) {
    if (!guest(reg).is_register()) mov(scratch, value(reg));
    return host_or(reg, scratch);
}

void Emitter::load_sum(Register to, u8 reg, i32 addend) {
    if (const auto known = constant(reg)) {
        const i64 sum = i64{i32(*known)} + addend;
        if (!is_wide() || sum == i32(sum)) return mov(to, i32(sum));
    }
    const Operand from = guest(reg);
    if (from.is_register() && addend != 0) return lea(to, {from.address.base, addend});
    mov(to, from);
    if (addend != 0) add(to, addend);
}

void Emitter::set(u8 reg, const Operand& from) {
    if (reg != kSink) mov(guest(reg), from);
}

void Emitter::learn(u8 reg, std::optional<u32> value) {
    site.facts.constants = (site.facts.constants & ~(u64{1} << reg)) | u64(value.has_value()) << reg;
    site.facts.values[reg] = value.value_or(0);
}

Label Emitter::cold(std::function<void()> emit) {
    cold_.push_back({new_label(), site, std::move(emit)});
    return cold_.back().label;
}

Label Emitter::to_step() {
    return cold([this] {
        call_step(usual_step());
        if (!is_branch(instruction().op) && !is_jump(instruction().op)) jmp(site.done);
    });
}

void Emitter::store_guests(const Allocation& some) {
    for (size_t n = 0; n < some.guests.size(); ++n)
        if ((some.written >> some.guests[n] & 1) != 0) mov(home_of(some.guests[n]), host(n));
}

void Emitter::load_guests(const Allocation& some, std::optional<u8> result) {
    for (size_t n = 0; n < some.guests.size(); ++n)
        if (!result || n >= kKeptByCalls || some.guests[n] == *result) mov(host(n), home_of(some.guests[n]));
}

void Emitter::pay(i32 instructions) {
    if (instructions != 0) sub(r14d, 4 * instructions);
    site.facts.unpaid -= instructions;
}

void Emitter::call_out(const u8* function, const std::function<void()>& set_arguments) {
    store_guests(allocation());
    if (probe_ != nullptr) probe_->save_registers(*this);
    mov(ax, region_start());
    add(ax, offset());
    mov(guest_pc(), ax);
    lea(eax, {r14, -4 * site.facts.unpaid});
    mov(saved_fuel(), eax);
    set_arguments();
    mov(rdi, rbp);
    call(function);
    test(eax, eax);
    jcc(kNotEqual, leave_in_place_);
    load_guests(allocation(), instruction().rd);
    if (probe_ != nullptr) probe_->load_registers(*this);
}

const u8* Emitter::usual_step() const {
    return probe_ != nullptr ? std::bit_cast<const u8*>(probe_->step()) : layout_.step;
}

void Emitter::call_step(const u8* step) {
    call_out(step, [&] { movabs(rsi, std::bit_cast<u64>(&instruction())); });
    if (is_branch(instruction().op) || is_jump(instruction().op)) {
        mov(eax, i32(Stop::kNeedsCode));
        return jmp(leave_in_place_);
    }
    load_guests(allocation());  // the result may not be in `rd`
    mov(r14d, saved_fuel());
    add(r14d, 4 * (site.facts.unpaid + 1));
}

void Emitter::leave(Stop stop, i32 at) {
    store_guests(allocation());
    pay(site.facts.unpaid);
    mov(ax, at);
    mov(edx, i32(stop));
    jmp(leave_at_offset_);
}

void Emitter::emit_rest() {
    for (size_t n = 0; n < cold_.size(); ++n) {  // NOLINT(modernize-loop-convert): cold code adds cold code
        const Cold cold = std::move(cold_[n]);
        bind(cold.label);
        site = cold.site;
        cold.emit();
    }
    bind(leave_at_offset_);
    add(ax, region_start());
    bind(leave_at_pc_);
    mov(guest_pc(), ax);
    mov(saved_fuel(), r14d);
    mov(eax, edx);
    if (probe_ != nullptr) probe_->save_registers(*this);
    bind(leave_in_place_);
    if (probe_ == nullptr) note_region();
    for (const Register reg : std::views::reverse(kSavedRegisters)) pop(reg);
    ret();
}

}  // namespace ttcpu::jit
