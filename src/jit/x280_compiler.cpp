// What is particular to the X280: addresses go through the MMU's shortcuts, and then through the cache's.
// r12 points to the cache's. Whatever finds no shortcut is left to the core's step, which makes one.
#include "jit/compilers.h"
#include "jit/host_code.h"
#include "x280/core.h"

namespace ttcpu::jit {
namespace {

using namespace x86;  // NOLINT(google-build-using-namespace): register names
using x280::Mmu;
using x280::Purpose;

constexpr i32 kMiddleRegister = 16;  // rbx points to it, so that each has a short offset

template <class Part>
i32 offset_in(const x280::Core& core, const Part* part) {
    return i32(std::bit_cast<i64>(part) - std::bit_cast<i64>(&core));
}

Layout layout_of(const x280::Core& core) {
    const auto from_rbx = [&](const u64* part) {
        return offset_in(core, part) - offset_in(core, &core.hart.x[kMiddleRegister]);
    };
    return {.register_bytes = 8,
            .x = from_rbx(core.hart.x.data()),
            .pc = from_rbx(&core.hart.pc),
            .fuel = offset_in(core, &core.fuel),
            .region_start = offset_in(core, &core.window.start),
            .step = std::bit_cast<const u8*>(&x280::Core::native_step)};
}

class X280Region final : public RegionCompiler {
public:
    X280Region(const u8* origin, const x280::Code& code, const x280::Core& core, Plan plan)
        : RegionCompiler(origin, *code.translation, layout_of(core), std::move(plan)), code_(code), core_(core) {}

private:
    template <class Part>
    [[nodiscard]] Operand member(const Part* part) const {
        return qword_at({rbp, offset_in(core_, part)});
    }

    /// ecx becomes the offset of the entry for `address`, in a table with one for each `span` of addresses.
    template <class Entry>
    void find_entry(Register address, u32 span, u32 entries) {
        const i32 down = std::countr_zero(span) - std::countr_zero(sizeof(Entry));
        mov(ecx, Register{address.number, 4});
        down >= 0 ? shr(ecx, down) : shl(ecx, -down);
        and_(ecx, i32((entries - 1) * sizeof(Entry)));
    }

    /// Gives what to add to rax. The low bits of a misaligned address match no page, so one comparison checks both.
    Operand find_page(Purpose purpose, u32 alignment, Label missed) {
        find_entry<Mmu::Shortcut>(rax, x280::kPageBytes, Mmu::kEntries);
        add(rcx, member(purpose == Purpose::kFetch ? &core_.mmu.for_code : &core_.mmu.for_data));
        mov(rdx, rax);
        and_(rdx, i32(-x280::kPageBytes | (alignment - 1)));
        cmp(rdx, qword_at({rcx, i32(offsetof(Mmu::Shortcut, pages) + sizeof(u64) * u8(purpose))}));
        jcc(kNotEqual, missed);
        return qword_at({rcx, offsetof(Mmu::Shortcut, to_physical)});
    }

    /// The host's memory for an access to `base` + `offset`.
    Operand find_place(u8 base, i32 offset, u32 bytes, Purpose purpose, Label missed) {
        using Line = x280::Shortcuts::Entry;
        const auto in_line = [](size_t at) { return qword_at({r12, i32(at), rcx}); };
        load_sum(rax, base, offset);
        add(rax, find_page(purpose, bytes, missed));
        find_entry<Line>(rax, x280::kLineBytes, x280::Shortcuts::kEntries);
        mov(rdx, rax);
        or_(rdx, i32(x280::Shortcuts::key(0)));
        cmp(rdx, in_line(purpose == Purpose::kLoad ? offsetof(Line, for_loads) : offsetof(Line, for_stores)));
        jcc(kNotEqual, missed);
        add(rax, in_line(offsetof(Line, to_host)));
        return {bytes, {rax}};
    }

    void emit_transfer() override {
        const riscv::Instruction& one = instruction();
        if (one.op == riscv::Op::kFloatTransfer) return emit_float_transfer(x280::FloatTransfer(u32(one.imm)));
        const Purpose purpose = is_load(one.op) ? Purpose::kLoad : Purpose::kStore;
        transfer(find_place(one.rs1, one.imm, access_bytes(one.op), purpose, to_step()));
        learn(one.rd, std::nullopt);
    }

    [[nodiscard]] bool transfers_float(const riscv::Instruction& one) const override {
        const u32 bytes = x280::FloatTransfer(u32(one.imm)).bytes;
        return bytes == 4 || bytes == 8;
    }

    void emit_float_transfer(x280::FloatTransfer one) {
        const Label missed = to_step();
        mov(rax, member(&core_.hart.mstatus));  // the step traps if the unit is off, and else marks it dirty
        not_(eax);
        and_(eax, i32(x280::kFs));
        jcc(kNotEqual, missed);
        const Operand memory =
            find_place(one.base, one.offset, one.bytes, one.is_store ? Purpose::kStore : Purpose::kLoad, missed);
        const Operand home = member(&core_.hart.f[one.reg]).narrowed(memory.bytes);
        const Register value{rcx.number, memory.bytes};
        mov(value, one.is_store ? home : memory);
        mov(one.is_store ? memory : home, value);
        if (!one.is_store && one.bytes == 4) mov(dword_at({rbp, home.address.offset + 4}), -1);
    }

    void look_up_jump(Label missed) override {
        using x280::Jumps;
        const auto in_jump = [](size_t at) { return qword_at({rsi, i32(offsetof(Jumps, entries) + at), rcx}); };
        mov(rdx, find_page(Purpose::kFetch, 1, missed));
        add(rdx, rax);
        find_entry<Jumps::Entry>(rdx, 2, Jumps::kEntries);
        mov(rsi, member(&core_.jumps));
        add(rdx, qword_at({rsi, offsetof(Jumps, tag)}));
        cmp(rdx, in_jump(offsetof(Jumps::Entry, key)));
        jcc(kNotEqual, missed);
        mov(rdx, in_jump(offsetof(Jumps::Entry, native)));
        mov(rdx, qword_at({rdx}));
        test(rdx, rdx);
        jcc(kEqual, missed);
        sub(rax, in_jump(offsetof(Jumps::Entry, offset)));
        mov(region_start(), rax);
        jmp(rdx);
    }

    void note_region() override {
        movabs(rcx, std::bit_cast<u64>(&code_));
        mov(member(&core_.window.code), rcx);
    }

    const x280::Code& code_;
    const x280::Core& core_;
};

class X280Compiler final : public HostCode<x280::Compiler> {
public:
    using HostCode::HostCode;

    [[nodiscard]] x280::NativeEntry entry() const override { return std::bit_cast<x280::NativeEntry>(start()); }

    void compile(x280::Code& code, const x280::Core& core) override {
        if (end() == start())  // only a core tells where its parts are
            add_entry([&](Assembler& entry) {
                entry.lea(rbx, {rbp, offset_in(core, &core.hart.x[kMiddleRegister])});
                entry.mov(r12, qword_at({rbp, offset_in(core, &core.shortcuts)}));
                entry.mov(r14d, dword_at({rbp, offset_in(core, &core.fuel)}));
            });
        X280Region compiler(end(), code, core, plan_for(*code.translation));
        add(compiler, *code.translation);
    }
};

}  // namespace

std::unique_ptr<x280::Compiler> make_x280_compiler(u32 patience, size_t code_bytes) {
    return kHostIsX86 ? std::make_unique<X280Compiler>(code_bytes, patience) : nullptr;
}

}  // namespace ttcpu::jit
