// The fixture of the tests that need a whole card.
#pragma once

#include "card_rig.h"
#include "checks.h"

namespace ttcpu::test {

struct CardTest : OnBothChips, CardRig {
    CardTest() : CardRig(GetParam() ? "p150" : "n150") {}

    Fault fault_from(const Program& faulty) {
        return fault_of([&] { run(self, faulty); });
    }

    const Coordinate self = worker(1), other = worker(2);
    Program program;
};

}  // namespace ttcpu::test
