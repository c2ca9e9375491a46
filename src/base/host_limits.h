// Why the host may refuse memory that would never be touched.
#pragma once

#include <string>

namespace ttcpu {

/// Names each such limit that is in force, with the way to lift it. Empty if there is none.
std::string advice_on_limits();

}  // namespace ttcpu
