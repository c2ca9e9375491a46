// Prints the page that it is given, with all that follows the marker made anew from the card's tables.
#include <fstream>
#include <iostream>
#include <string>

#include "base/fault.h"
#include "tensix/isa.h"

namespace {

using namespace ttcpu;  // NOLINT(google-build-using-namespace)

constexpr std::string_view kMarker = "<!-- `make coverage` writes the rest. -->";

// In the order of tensix::Unit.
constexpr std::string_view kUnits[] = {"front end", "wait gate", "sync",    "configuration", "scalar", "counters",
                                       "mover",     "unpackers", "packers", "matrix",        "vector"};

std::string name_of(const tensix::InstructionInfo& info) {
    return formatted("`{}`{}", info.mnemonic, info.second_generation_only ? "†" : "");
}

void print_instructions() {
    std::cout << "\n## Tensix instructions that run\n\n† marks those that only Blackhole has.\n\n"
              << "| unit | instructions |\n|---|---|\n";
    for (size_t unit = 0; unit < std::size(kUnits); ++unit) {
        std::cout << "| " << kUnits[unit] << " |";
        for (const auto& info : tensix::all_instructions())
            if (size_t(info.unit) == unit && info.execute != nullptr) std::cout << ' ' << name_of(info);
        std::cout << " |\n";
    }
}

void print_refusals() {
    std::cout << "\n## Tensix instructions that are refused\n\n| instruction | why |\n|---|---|\n";
    for (const auto& info : tensix::all_instructions())
        if (info.execute == nullptr) std::cout << formatted("| {} | {} |\n", name_of(info), info.refusal);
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
