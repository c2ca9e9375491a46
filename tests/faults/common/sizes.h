// Shapes that every kernel shares with run.py.
#pragma once
#include <cstdint>

constexpr uint32_t kTiles = 24;  // in the source and in the destination
constexpr uint32_t kTileBytes = 2048;
constexpr uint32_t kAllBytes = kTiles * kTileBytes;
constexpr uint32_t kIn = 0, kOut = 16;  // circular buffers
constexpr uint32_t kWide = 24;          // a pipeline's spare buffer, of Float32
constexpr uint32_t kDepth = 6;          // pages in each buffer of a pipeline
