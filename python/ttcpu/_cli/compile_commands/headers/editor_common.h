// For an editor only: what TT-Metal defines on the command line of every kernel, with a p150's values.
#pragma once
#define ARCH_BLACKHOLE
#define TENSIX_FIRMWARE
#define KERNEL_BUILD
#define FULL_KERNEL_NAME "kernel"
#define LOCAL_MEM_EN 0
#define PROGRAMMABLE_CORE_TYPE 0
#define NOC_MODE 0
#define NUM_DRAM_BANKS 8
#define LOG_BASE_2_OF_NUM_DRAM_BANKS 3
#define NUM_L1_BANKS 110
#define IS_NOT_POW2_NUM_L1_BANKS 1
#define PCIE_NOC_X 19
#define PCIE_NOC_Y 24
#define DISPATCH_MESSAGE_ADDR 0
// A 2 is a valid circular buffer, and as a tensor accessor's first argument it means interleaved in DRAM.
#define EDITOR_EIGHT_ARGS 2, 2, 2, 2, 2, 2, 2, 2
#define KERNEL_COMPILE_TIME_ARGS EDITOR_EIGHT_ARGS, EDITOR_EIGHT_ARGS, EDITOR_EIGHT_ARGS, EDITOR_EIGHT_ARGS
