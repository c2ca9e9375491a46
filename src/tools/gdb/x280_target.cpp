#include "tools/gdb/x280_target.h"

namespace ttcpu::debug {
namespace {

struct Csr {
    std::string_view name;
    u32 number;
};

constexpr u32 kMip = 0x344;
constexpr Csr kCsrs[] = {
    {"vstart", 0x008},   {"vxsat", 0x009},      {"vxrm", 0x00A},     {"vl", 0xC20},         {"vtype", 0xC21},
    {"sstatus", 0x100},  {"sie", 0x104},        {"stvec", 0x105},    {"scounteren", 0x106}, {"sscratch", 0x140},
    {"sepc", 0x141},     {"scause", 0x142},     {"stval", 0x143},    {"sip", 0x144},        {"satp", 0x180},
    {"mstatus", 0x300},  {"misa", 0x301},       {"medeleg", 0x302},  {"mideleg", 0x303},    {"mie", 0x304},
    {"mtvec", 0x305},    {"mcounteren", 0x306}, {"mscratch", 0x340}, {"mepc", 0x341},       {"mcause", 0x342},
    {"mtval", 0x343},    {"mip", kMip},         {"mhartid", 0xF14},  {"pmpcfg0", 0x3A0},    {"pmpaddr0", 0x3B0},
    {"pmpaddr1", 0x3B1}, {"pmpaddr2", 0x3B2},   {"pmpaddr3", 0x3B3}, {"pmpaddr4", 0x3B4},   {"pmpaddr5", 0x3B5},
    {"pmpaddr6", 0x3B6}, {"pmpaddr7", 0x3B7}};

// A hart that reads mip also reads the clock, which a debugger must leave alone.
u64 value_of(Csr csr, x280::Core& core) {
    return csr.number == kMip ? core.bus.interrupts(core.id) | core.hart.mip : core.read_csr(csr.number, 0);
}

std::string numbered_registers(char letter, u32 bits, std::string_view type) {
    std::string text;
    for (u32 n = 0; n < 32; ++n)
        text += formatted(R"(<reg name="{}{}" bitsize="{}" type="{}"/>)", letter, n, bits, type);
    return text;
}

std::string named_register(std::string_view name) { return formatted(R"(<reg name="{}" bitsize="64"/>)", name); }

std::string vector_type() {
    constexpr std::tuple<std::string_view, std::string_view, u32> kViews[] = {
        {"b", "uint8", 1},  {"s", "uint16", 2},      {"w", "uint32", 4},
        {"l", "uint64", 8}, {"f", "ieee_single", 4}, {"d", "ieee_double", 8}};
    std::string vectors, fields;
    for (const auto& [name, element, bytes] : kViews) {
        vectors += formatted(R"(<vector id="{0}s" type="{0}" count="{1}"/>)", element, x280::kVectorBytes / bytes);
        fields += formatted(R"(<field name="{}" type="{}s"/>)", name, element);
    }
    return formatted(R"({}<union id="lanes">{}</union>)", vectors, fields);
}

}  // namespace

std::vector<Extent> X280Thread::extents(u64 address, u32 bytes) const {
    if (x280_read(*tile, hart, address, bytes).size() != bytes) return {};
    std::vector<Extent> all;
    for (u32 done = 0; done < bytes; done += all.back().bytes) {
        const u64 at = address + done;
        all.push_back({x280_physical(*tile, hart, at).value_or(0),
                       std::min(bytes - done, u32(x280::kPageBytes - at % x280::kPageBytes))});
    }
    return all;
}

std::string x280_name(TileId tile, u32 hart) {
    return formatted("chip {} cluster {} hart {}", chip_of(tile), l2cpu_number(tile), hart);
}

std::vector<X280Thread> x280_threads(const Machine& machine) {
    std::vector<X280Thread> threads;
    for_each_l2cpu(machine, [&](l2cpu::Tile& tile) {
        for (u32 hart = 0; hart < l2cpu::kHarts; ++hart)
            if (!is_at_rest(tile, hart)) threads.push_back({&tile, hart});
    });
    return threads;
}

std::optional<X280Thread> find_x280_thread(const Machine& machine, ThreadId id) {
    std::optional<X280Thread> found;
    for_each_l2cpu(machine, [&](l2cpu::Tile& tile) {
        for (u32 hart = 0; hart < l2cpu::kHarts; ++hart)
            if (const X280Thread thread{&tile, hart}; thread.id() == id) found = thread;
    });
    return found;
}

std::vector<std::span<u8>> x280_writable_registers(x280::Hart& hart) {
    std::vector<std::span<u8>> all;
    const auto add = [&](u64& value) { all.emplace_back(reinterpret_cast<u8*>(&value), sizeof value); };
    for (u32 n = 0; n < 32; ++n) add(hart.x[n]);
    add(hart.pc);
    for (u64& value : hart.f) add(value);
    add(hart.fflags);
    add(hart.frm);
    for (u32 n = 0; n < 32; ++n) all.emplace_back(&hart.v[n * x280::kVectorBytes], x280::kVectorBytes);
    return all;
}

std::vector<u8> x280_registers(std::optional<X280Thread> thread) {
    x280::Hart none{};
    x280::Hart& hart = thread ? thread->state() : none;
    std::vector<u8> bytes;
    for (const std::span<u8> one : x280_writable_registers(hart)) bytes.insert(bytes.end(), one.begin(), one.end());
    const auto add = [&](u64 value) {
        bytes.resize(bytes.size() + sizeof value);
        write_as(&bytes[bytes.size() - sizeof value], value);
    };
    for (const Csr csr : kCsrs) add(thread ? value_of(csr, thread->core()) : 0);
    add(u64(hart.mode));
    return bytes;
}

std::string describe_x280_registers() {
    const auto feature = [](std::string_view name, const std::string& registers) {
        return formatted(R"(<feature name="org.gnu.gdb.riscv.{}">{}</feature>)", name, registers);
    };
    std::string csrs;
    for (const Csr csr : kCsrs) csrs += named_register(csr.name);
    return "<target><architecture>riscv:rv64</architecture><osabi>none</osabi>" +
           feature("cpu", numbered_registers('x', 64, "int") + R"(<reg name="pc" bitsize="64" type="code_ptr"/>)") +
           feature("fpu",
                   numbered_registers('f', 64, "ieee_double") + named_register("fflags") + named_register("frm")) +
           feature("vector", vector_type() + numbered_registers('v', 8 * x280::kVectorBytes, "lanes")) +
           feature("csr", csrs) + feature("virtual", named_register("priv")) + "</target>";
}

}  // namespace ttcpu::debug
