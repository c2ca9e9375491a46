// What all the GoogleTest files share.
#pragma once

#include <gtest/gtest.h>

#include "base/fault.h"

namespace ttcpu::test {

/// The fault that `action` throws. The test fails if there is none.
template <class Action>
Fault fault_of(Action action) {
    try {
        action();
    } catch (const Fault& fault) {
        return fault;
    }
    throw std::logic_error("A fault was expected.");
}

/// A suite whose parameter tells whether the chip is Blackhole.
using OnBothChips = testing::TestWithParam<bool>;

inline std::string chip_name(const testing::TestParamInfo<bool>& info) { return info.param ? "Blackhole" : "Wormhole"; }

}  // namespace ttcpu::test

#define TTCPU_ON_BOTH_CHIPS(suite) INSTANTIATE_TEST_SUITE_P(, suite, testing::Bool(), chip_name)
