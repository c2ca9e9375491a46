// What the X280 harts wait for.
#pragma once

#include "tools/hang/waits.h"

namespace ttcpu {

struct X280Wait {
    Wait::Cause cause;
    std::string text;
    Place place;
    bool polls_stale_line;
};

/// Of all but those at rest.
std::vector<X280Wait> x280_waits(const Machine& machine);

}  // namespace ttcpu
