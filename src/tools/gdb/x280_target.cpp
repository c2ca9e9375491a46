#include "tools/gdb/x280_target.h"

namespace ttcpu::debug {
namespace {

using x280::Registers;
using Named = std::pair<std::string_view, u64 Registers::*>;

constexpr Named kFloatCsrs[] = {{"fflags", &Registers::fflags}, {"frm", &Registers::frm}};
constexpr Named kOtherCsrs[] = {
    {"vstart", &Registers::vstart}, {"vxsat", &Registers::vxsat},   {"vxrm", &Registers::vxrm},
    {"vl", &Registers::vl},         {"vtype", &Registers::vtype},   {"mstatus", &Registers::mstatus},
    {"mie", &Registers::mie},       {"mtvec", &Registers::mtvec},   {"mscratch", &Registers::mscratch},
    {"mepc", &Registers::mepc},     {"mcause", &Registers::mcause}, {"mtval", &Registers::mtval}};

std::string numbered_registers(char letter, u32 bits, std::string_view type) {
    std::string text;
    for (u32 n = 0; n < 32; ++n)
        text += formatted(R"(<reg name="{}{}" bitsize="{}" type="{}"/>)", letter, n, bits, type);
    return text;
}

std::string named_registers(std::span<const Named> registers) {
    std::string text;
    for (const auto& [name, member] : registers) text += formatted(R"(<reg name="{}" bitsize="64"/>)", name);
    return text;
}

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

std::vector<u8> X280Thread::read(u64 address, u32 bytes) const {
    std::vector<u8> data;
    for (u8 byte = 0; data.size() < bytes && tile->peek(address + data.size(), &byte, 1);) data.push_back(byte);
    return data;
}

bool X280Thread::write(u64 address, std::span<const u8> data) const {
    if (read(address, u32(data.size())).size() != data.size()) return false;
    tile->write(address, data.data(), u32(data.size()));
    return true;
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

std::vector<std::span<u8>> x280_registers(x280::Hart& hart) {
    std::vector<std::span<u8>> all;
    const auto add = [&](u64& value) { all.emplace_back(reinterpret_cast<u8*>(&value), sizeof value); };
    for (u32 n = 0; n < 32; ++n) add(hart.x[n]);
    add(hart.pc);
    for (u64& value : hart.f) add(value);
    for (const auto& [name, member] : kFloatCsrs) add(hart.*member);
    for (u32 n = 0; n < 32; ++n) all.emplace_back(&hart.v[n * x280::kVectorBytes], x280::kVectorBytes);
    for (const auto& [name, member] : kOtherCsrs) add(hart.*member);
    return all;
}

std::string describe_x280_registers() {
    const auto feature = [](std::string_view name, const std::string& registers) {
        return formatted(R"(<feature name="org.gnu.gdb.riscv.{}">{}</feature>)", name, registers);
    };
    return "<target><architecture>riscv:rv64</architecture><osabi>none</osabi>" +
           feature("cpu", numbered_registers('x', 64, "int") + R"(<reg name="pc" bitsize="64" type="code_ptr"/>)") +
           feature("fpu", numbered_registers('f', 64, "ieee_double") + named_registers(kFloatCsrs)) +
           feature("vector", vector_type() + numbered_registers('v', 8 * x280::kVectorBytes, "lanes")) +
           feature("csr", named_registers(kOtherCsrs)) + "</target>";
}

}  // namespace ttcpu::debug
