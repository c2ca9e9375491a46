// Prints the page that it is given, with all that follows the marker made anew from the card's tables.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <string>

#include "base/fault.h"
#include "tensix/isa.h"

namespace {

using namespace ttcpu;  // NOLINT(google-build-using-namespace)

constexpr std::string_view kMarker = "<!-- `make coverage` writes the rest. -->";

const tensix::InstructionTable& kLarger = tensix::instruction_table(InstructionSet::kBlackhole);
const tensix::InstructionTable& kSmaller = tensix::instruction_table(InstructionSet::kWormhole);

std::string name_of(const tensix::Instruction& row) {
    return formatted("`{}`{}", row.mnemonic, row.is_blackhole_only ? "†" : "");
}

/// In any mode, from the highest bit down.
std::vector<std::string> field_names(const tensix::InstructionTable& isa, u32 opcode) {
    std::vector<tensix::Field> fields;
    for (u32 bit = 0; bit < tensix::kOpcodeShift; ++bit)
        std::ranges::copy(isa.fields_of(opcode << tensix::kOpcodeShift | 1U << bit), std::back_inserter(fields));
    std::ranges::stable_sort(fields, std::greater{}, [](const tensix::Field& field) { return field.bits.first; });
    std::vector<std::string> names;
    for (const tensix::Field& field : fields)
        if (std::ranges::count(names, field.name) == 0) names.emplace_back(field.name);
    return names;
}

std::string fields_of(const tensix::Instruction& row) {
    const std::vector<std::string> shared = field_names(row.is_blackhole_only ? kLarger : kSmaller, row.opcode);
    std::string text;
    for (const std::string& name : field_names(kLarger, row.opcode))
        text += formatted(" {}{}", name, std::ranges::count(shared, name) == 0 ? "†" : "");
    return text;
}

std::string names_of(u32 resources) {
    std::string text;
    for (u32 bit = 0; bit < std::size(tensix::kResourceNames); ++bit)
        if (flag(resources, bit)) text += formatted("{} {}", text.empty() ? "" : ",", tensix::kResourceNames[bit]);
    return text;
}

/// Instructions that differ only in name share a line.
void print_unit(tensix::Unit unit) {
    std::vector<std::pair<std::string, std::string>> lines;
    for (const tensix::Instruction& row : kLarger.rows) {
        if (row.unit != unit || row.mnemonic == nullptr || row.refusal != nullptr) continue;
        const std::string facts = formatted("|{} |{} |{} | {}; {} |", fields_of(row), names_of(row.reads),
                                            names_of(row.writes), row.timing.cycles, row.timing.latency);
        auto line = std::ranges::find(lines, facts, &std::pair<std::string, std::string>::second);
        if (line == lines.end()) line = lines.insert(line, {"", facts});
        line->first += ' ' + name_of(row);
    }
    for (const auto& [names, facts] : lines)
        std::cout << formatted("| {} |{} {}\n", tensix::kUnits[size_t(unit)].name, names, facts);
}

void print_instructions() {
    std::cout
        << "\n## Tensix instructions that run\n\n"
        << "† marks what only Blackhole has. An instruction may read and write what is listed, in some mode, and may\n"
        << "read any configuration, counter or lane flag. \"Banks\" is who holds the banks of Src: to read that is to "
           "wait.\n\n"
        << "| unit | instructions | fields | reads | writes | cycles; latency |\n|---|---|---|---|---|---|\n";
    for (size_t unit = 0; unit < std::size(tensix::kUnits); ++unit) print_unit(tensix::Unit(unit));
}

void print_refusals() {
    std::cout << "\n## Tensix instructions that are refused\n\n| instruction | why |\n|---|---|\n";
    for (const tensix::Instruction& row : kLarger.rows)
        if (row.refusal != nullptr) std::cout << formatted("| {} | {} |\n", name_of(row), row.refusal);
    std::cout << "\n## Modes and features that are refused\n\n| feature | why |\n|---|---|\n";
    for (const MissingFeature& feature : kMissingFeatures)
        std::cout << formatted("| {} | {} |\n", feature.name, feature.reason);
}

}  // namespace

int main(int count, char** arguments) {
    std::ifstream page(count == 2 ? arguments[1] : "");
    for (std::string line; line != kMarker; std::cout << line << '\n') {
        if (std::getline(page, line)) continue;
        std::cerr << "usage: ttcpu_coverage PAGE, which must hold the line " << kMarker << '\n';
        return 2;
    }
    print_instructions();
    print_refusals();
}
