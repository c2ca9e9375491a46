// The fixture of the coprocessor's tests.
#pragma once

#include "checks.h"
#include "tensix_rig.h"

namespace ttcpu::test {

struct TensixTest : OnBothChips, TensixRig {
    TensixTest() : TensixRig(is_blackhole() ? kBlackhole : kWormhole) {}

    static bool is_blackhole() { return GetParam(); }
    FaultKind fault_from(u32 word) {
        return fault_of([&] { push(word); }).kind;
    }
};

}  // namespace ttcpu::test
