// What the three kernels share. An edit here takes effect on the next run.
#pragma once
#include <cstdint>

constexpr float kScale = 2.0f;

// The circular buffers that scaled_relu.py sets up.
constexpr uint32_t kInput = 0;
constexpr uint32_t kOutput = 16;
