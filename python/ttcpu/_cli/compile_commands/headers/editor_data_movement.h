// For an editor only: what comes before a reader or a writer.
#pragma once
#define COMPILE_FOR_NCRISC
#define PROCESSOR_INDEX 1
#define NOC_INDEX 0
#include "editor_common.h"

#include "risc_common.h"
#include "internal/firmware_common.h"
#include "api/dataflow/dataflow_api.h"
