// Runs one of python/ttcpu's scripts, for work that Python's libraries do better.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ttcpu {

/// The script is the one that this variable names, and TTCPU_REPORTER is its Python. Gives its exit status.
std::optional<int> run_script(const char* variable, std::vector<std::string> arguments, const std::string& input,
                              int error_stream);

}  // namespace ttcpu
