// What GDB does not know of a core, as JSON. python/ttcpu/_debug prints it.
#pragma once

#include "tools/gdb/run_control.h"

namespace ttcpu::debug {

/// Of the core that this processor is on. Nothing if there is no such view.
std::optional<std::string> view_of(Target& target, Processor processor, std::string_view name);

/// Whether the card must run on before that view can show the work of all that the processor has issued.
bool needs_settling(const Target& target, Processor processor, std::string_view name);

/// Who made an access.
std::string view_of(const Target& target, const Touch& touch);

}  // namespace ttcpu::debug
