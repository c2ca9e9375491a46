// Shows findings, through the Python script that knows source lines and suppressions.
#pragma once

#include "observers/finding.h"

namespace ttcpu {

/// Returns whether an error was shown. Without the script, or if it fails, the report is bare.
bool report(const std::vector<Finding>& findings, const Layout* layout, bool is_final);

}  // namespace ttcpu
