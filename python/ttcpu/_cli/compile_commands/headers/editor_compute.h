// For an editor only: what comes before a compute kernel, on the math processor.
#pragma once
#define COMPILE_FOR_TRISC 1
#define PROCESSOR_INDEX 3
#define UCK_CHLKC_MATH
#define TRISC_MATH
#include "editor_common.h"

#include "internal/firmware_common.h"
#include "api/compile_time_args.h"
#include "ckernel.h"
#include "ckernel_gpr_map.h"
#include "llk_param_structs.h"
using namespace ckernel;
#include "chlkc_descriptors.h"
