// Runs one of python/ttcpu's scripts, for work that Python does better.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ttcpu {

/// The command that starts each script, by the script's name. It holds for the whole process.
void set_scripts(std::map<std::string, std::vector<std::string>> commands);

struct ScriptResult {
    std::optional<int> status;  // nothing if it did not start, or was killed
    std::string output;
};

ScriptResult run_script(const std::string& name, const std::vector<std::string>& arguments, const std::string& input,
                        int error_stream);

}  // namespace ttcpu
