// All that a file of handlers can use. The image includes it first.
#pragma once

#include "resident/broadcast.h"
#include "resident/flows.h"
#include "resident/router.h"

/// A handler's body for the processor that is being compiled for.
#define HANDLER(name) static void handle_##name([[maybe_unused]] const resident::Command& command)
