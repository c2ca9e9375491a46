// What is particular to the small cores: their memories, their registers' routes, Tensix instructions and polls.
#include "jit/bus_calls.h"
#include "jit/compilers.h"
#include "jit/host_code.h"

namespace ttcpu::jit {
namespace {

using namespace riscv;  // NOLINT(google-build-using-namespace): all that is compiled
using namespace x86;    // NOLINT(google-build-using-namespace): register names

constexpr size_t kCodeBytes = 512 << 20;
constexpr i32 kHartBias = 64;  // rbx points so far into the hart, so that each register has a short offset

Address in_hart(size_t offset) { return {rbx, i32(offset) - kHartBias}; }
Address in_core(size_t offset) { return {rbp, i32(offset)}; }
Address in_window(size_t offset) { return in_core(offsetof(Core, window) + offset); }

Layout small_core_layout() {
    return {.register_bytes = 4,
            .x = in_hart(offsetof(Hart, x)).offset,
            .pc = in_hart(offsetof(Hart, pc)).offset,
            .fuel = offsetof(Core, fuel),
            .region_start = in_window(offsetof(CodeView::Window, start)).offset,
            .step = std::bit_cast<const u8*>(&native_step<step_plainly>)};
}

bool store_any_word(Core& core, u32 address, u32 value) { return store(core, address, 4, value); }
Loaded load_any_word(Core& core, u32 address) { return load(core, address, 4); }
bool push_to_any_bus(Core& core, u32 /*address*/, u32 word) { return core.bus->push_instruction(core, word); }

class SmallCoreRegion final : public RegionCompiler {
public:
    SmallCoreRegion(const u8* origin, const Translation& translation, Core& core, Plan plan, const Shortcuts& shortcuts)
        : RegionCompiler(origin, translation, small_core_layout(), std::move(plan), &core),
          shortcuts_(shortcuts),
          region_(translation.region) {}

private:
    [[nodiscard]] bool access_makes_call(u32 word) const override {
        const Sighting seen = plan_.words[word].seen;
        if (seen.reach == kReachesRegister && seen.address_varies == 0)
            return !route(region_.instructions[word], seen.address).is_plain();
        return (seen.reach & (kReachesRegister | kReachesOther)) != 0;
    }

    void emit_transfer() override {
        if (instruction().op != Op::kTensix) return emit_access();
        if (!emit_run()) emit_push(u32(instruction().imm));
    }

    void note_poll_pass() override {
        const auto addresses = polled_addresses(plan_, region_, site.word);
        if (!addresses || addresses->size() > PollPass::kMostLoads) return;
        const auto in_pass = [](size_t at) { return dword_at(in_core(offsetof(Core, poll) + at)); };
        for (size_t at = offsetof(PollPass, addresses); const auto [base, offset] : *addresses) {
            load_sum(eax, base, offset);
            mov(in_pass(std::exchange(at, at + sizeof(u32))), eax);
        }
        const i32 instructions = 1 - instruction().imm / 4;
        static_assert(offsetof(PollPass, instructions) == 0 && offsetof(PollPass, loads) == 2);
        mov(in_pass(0), instructions | i32(addresses->size()) << 16);
    }

    void look_up_jump(Label missed) override {
        static_assert(sizeof(Core::Jump) == 4 << 2);
        const auto in_jump = [](size_t at) { return Address{rbp, i32(offsetof(Core, jumps) + at), rcx, 2}; };
        mov(ecx, eax);
        and_(ecx, 4 * (Core::kJumps - 1));
        cmp(eax, dword_at(in_jump(offsetof(Core::Jump, pc))));
        jcc(kNotEqual, missed);
        mov(eax, dword_at(in_jump(offsetof(Core::Jump, region_start))));
        mov(region_start(), eax);
        mov(rax, qword_at(in_jump(offsetof(Core::Jump, entry))));
        jmp(qword_at({rax}));
    }

    void note_region() override {
        movabs(rcx, std::bit_cast<u64>(&region_));
        mov(qword_at(in_window(offsetof(CodeView::Window, region))), rcx);
        mov(dword_at(in_window(offsetof(CodeView::Window, bytes))), 4 * i32(region_.words.size()));
    }

    // Loads and stores.

    [[nodiscard]] Route route(const Instruction& one, u32 address) const {
        return core().bus->route(core(), is_load(one.op) ? Access::kLoad : Access::kStore, address);
    }

    void foresee_access() override {
        const Instruction& one = instruction();
        const Sighting seen = plan_.words[site.word].seen;
        site.reach = seen.reach != 0 ? seen.reach : kReachesL1 | kReachesLocal;
        if (const auto base = constant(one.rs1)) {
            site.address = *base + u32(one.imm);
            site.reach = reach_of(core(), *site.address, access_bytes(one.op));
        } else if (seen.address_varies == 0 && (seen.reach == kReachesLocal || seen.reach == kReachesRegister)) {
            site.address = seen.address;  // addresses in L1 differ from launch to launch
        }
    }

    Label to_interpreter() {
        return cold([this] { leave(Stop::kUnforeseen, offset()); });
    }

    void emit_access() {
        const Instruction& one = instruction();
        if (site.address && !constant(one.rs1)) {
            cmp(guest(one.rs1), i32(*site.address - u32(one.imm)));
            jcc(kNotEqual, to_interpreter());
            learn(one.rs1, *site.address - u32(one.imm));
        }
        if (site.reach == kReachesL1 || site.reach == kReachesLocal) {
            const bool is_local = site.reach == kReachesLocal;
            const Operand memory = site.address ? fixed_place(is_local) : find_place(is_local, to_interpreter());
            if (!is_local) step_if_marked(memory);
            if (probe_ != nullptr) probe_->before(*this);
            transfer(memory);
        } else {
            if (probe_ != nullptr) probe_->before(*this);
            site.reach == kReachesRegister ? emit_register_access() : emit_any_access();
        }
        learn(one.rd, std::nullopt);
    }

    static Address memory_start(bool is_local) { return is_local ? in_hart(offsetof(Hart, local)) : Address{r12}; }

    [[nodiscard]] Operand fixed_place(bool is_local) const {
        const Address start = memory_start(is_local);
        const auto at = i32(*site.address - (is_local ? kLocalBase : 0));
        return {access_bytes(instruction().op), {start.base, start.offset + at}};
    }

    // Rotating the address turns a misaligned one into a huge index, so one comparison checks both.
    void index_in(AddressRange range, Label otherwise) {
        const u32 bytes = access_bytes(instruction().op);
        load_sum(eax, instruction().rs1, i32(u32(instruction().imm) - range.start));
        ror(eax, std::countr_zero(bytes));
        cmp(eax, i32(range.bytes / bytes));
        jcc(kNotBelow, otherwise);
    }

    Operand find_place(bool is_local, Label otherwise) {
        const u32 bytes = access_bytes(instruction().op);
        const Address start = memory_start(is_local);
        index_in(is_local ? AddressRange{kLocalBase, core().local_bytes} : AddressRange{0, core().l1_bytes}, otherwise);
        return {bytes, {start.base, start.offset, rax, u8(std::countr_zero(bytes))}};
    }

    /// For an access to L1.
    void step_if_marked(const Operand& memory) {
        if (is_load(instruction().op)) return;
        Address mark{r12, -i32(WatchedMemory::kMarkBytes)};
        if (memory.address.index) {
            mov(ecx, eax);
            shr(ecx, i32(WatchedMemory::kLineShift - memory.address.shift));
            mark.index = rcx;
        } else {
            mark.offset += memory.address.offset >> WatchedMemory::kLineShift;
        }
        cmp(byte_at(mark), 0);
        jcc(kNotEqual, to_step());
    }

    void emit_any_access() {
        const auto through_bus = [this] {
            if (access_bytes(instruction().op) != 4) return jmp(to_step());
            call_bus(nullptr);
            jmp(site.done);
        };
        const Label elsewhere = cold([=, this] {
            transfer(find_place(true, cold(through_bus)));
            jmp(site.done);
        });
        const Operand in_l1 = find_place(false, elsewhere);
        step_if_marked(in_l1);
        transfer(in_l1);
    }

    void emit_register_access() {
        const Route way = route(instruction(), site.address.value_or(plan_.words[site.word].seen.address));
        if (site.address && way.reads_zero) return set(instruction().rd, 0);
        if (site.address && way.word != nullptr) {
            const auto at = i32(std::bit_cast<i64>(way.word) - std::bit_cast<i64>(core().bus));
            mov(rax, qword_at(in_core(offsetof(Core, bus))));
            return transfer(dword_at({rax, at}));
        }
        if (!site.address && way.call != nullptr)
            index_in(way.range, cold([this] {
                         call_bus(nullptr);
                         jmp(site.done);
                     }));
        call_bus(way.call);
    }

    void call_bus(Route::Call function) {
        const Instruction& one = instruction();
        if (function == nullptr) function = is_load(one.op) ? load_call<load_any_word> : store_call<store_any_word>;
        call_out(std::bit_cast<const u8*>(function), [&] {
            mov(edx, is_load(one.op) ? Operand(one.rd) : value(one.rs2));
            load_sum(esi, one.rs1, one.imm);
        });
    }

    /// Pushes all the Tensix instructions from here on, if the bus has a call for them. The site is then the last
    /// one's.
    bool emit_run() {
        const std::span<const u32> words = region_.pushed_from(site.word);
        const Bus::RunCall function = probe_ == nullptr ? core().bus->run_call(words) : nullptr;
        if (function == nullptr) return false;
        call_out(std::bit_cast<const u8*>(function), [&] {
            movabs(rsi, std::bit_cast<u64>(words.data()));
            mov(edx, i32(words.size()));
        });
        const Allocation* const before = &allocation();
        site.word += u32(words.size() - 1);
        site.facts.unpaid += i32(words.size() - 1);
        if (&allocation() != before) load_guests(allocation());
        return true;
    }

    void emit_push(u32 word) {
        const auto through_bus = [=, this] {
            const Route::Call own = core().bus->push_call(core());
            call_out(std::bit_cast<const u8*>(own != nullptr ? own : store_call<push_to_any_bus>),
                     [&] { mov(edx, i32(word)); });
        };
        const auto shortcut = shortcuts_ ? shortcuts_(word) : std::nullopt;
        if (!shortcut) return through_bus();
        mov(rdx, qword_at(in_core(offsetof(Core, shortcut_context))));
        test(rdx, rdx);
        jcc(kEqual, cold([=, this] {
                through_bus();
                jmp(site.done);
            }));
        mov(rax, qword_at(in_core(offsetof(Core, shortcut_count))));
        add(qword_at({rax}), 1);
        if (shortcut->call == nullptr) return;
        store_guests(allocation());
        mov(rdi, rdx);
        movabs(rsi, shortcut->operand);
        call(std::bit_cast<const u8*>(shortcut->call));
        load_guests(allocation(), kSink);
    }

    const Shortcuts& shortcuts_;
    const Region& region_;
};

class SmallCoreCompiler final : public HostCode<Compiler> {
public:
    SmallCoreCompiler(Shortcuts shortcuts, u32 patience)
        : HostCode(kCodeBytes, patience), shortcuts_(std::move(shortcuts)) {
        add_entry([](Assembler& code) {
            code.mov(rbx, qword_at(in_core(offsetof(Core, hart))));
            code.add(rbx, kHartBias);
            code.mov(r12, qword_at(in_core(offsetof(Core, l1_data))));
            code.mov(r13, qword_at(in_core(offsetof(Core, probe_state))));
            code.mov(r14d, dword_at(in_core(offsetof(Core, fuel))));
        });
    }

    [[nodiscard]] NativeEntry entry() const override { return std::bit_cast<NativeEntry>(start()); }

    void compile(Translation& translation, Core& core) override {
        SmallCoreRegion compiler(end(), translation, core, plan_for(translation), shortcuts_);
        add(compiler, translation);
    }

private:
    Shortcuts shortcuts_;
};

}  // namespace

std::unique_ptr<riscv::Compiler> make_riscv_compiler(Shortcuts shortcuts, u32 patience) {
    return kHostIsX86 ? std::make_unique<SmallCoreCompiler>(std::move(shortcuts), patience) : nullptr;
}

}  // namespace ttcpu::jit
