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

i32 offset_in(const x280::Core& core, const void* part) {
    return i32(std::bit_cast<i64>(part) - std::bit_cast<i64>(&core));
}

Layout layout_of(const x280::Core& core) {
    const auto from_rbx = [&](const void* part) {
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
    [[nodiscard]] Operand member(const void* part) const { return qword_at({rbp, offset_in(core_, part)}); }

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

    void emit_transfer() override {
        using Line = x280::Shortcuts::Entry;
        const riscv::Instruction& one = instruction();
        const u32 bytes = access_bytes(one.op);
        const auto in_line = [](size_t at) { return qword_at({r12, i32(at), rcx}); };
        const Label missed = to_step();
        load_sum(rax, one.rs1, one.imm);
        add(rax, find_page(is_load(one.op) ? Purpose::kLoad : Purpose::kStore, bytes, missed));
        find_entry<Line>(rax, x280::kLineBytes, x280::Shortcuts::kEntries);
        mov(rdx, rax);
        or_(rdx, i32(x280::Shortcuts::key(0)));
        cmp(rdx, in_line(is_load(one.op) ? offsetof(Line, for_loads) : offsetof(Line, for_stores)));
        jcc(kNotEqual, missed);
        add(rax, in_line(offsetof(Line, to_host)));
        transfer({bytes, {rax}});
        learn(one.rd, std::nullopt);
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
