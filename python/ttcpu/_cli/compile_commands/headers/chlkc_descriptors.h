// For an editor only: TT-Metal generates this for each kernel, from its configuration and circular buffers.
#pragma once
#include <cstdint>

#ifdef UCK_CHLKC_MATH
#include "llk_defs.h"
constexpr ckernel::MathFidelity MATH_FIDELITY = ckernel::MathFidelity::HiFi4;
constexpr bool APPROX = false;
constexpr bool DST_ACCUM_MODE = false;
#define DST_SYNC_MODE DstSync::SyncHalf
#endif

constexpr uint16_t unpack_tile_size[64]{}, pack_tile_size[64]{};
constexpr uint8_t unpack_src_format[64]{}, pack_src_format[64]{};
constexpr uint8_t unpack_dst_format[64]{}, pack_dst_format[64]{};
constexpr uint8_t unpack_tile_num_faces[64]{}, pack_tile_num_faces[64]{};
constexpr uint8_t unpack_partial_face[64]{}, pack_partial_face[64]{};
constexpr uint8_t unpack_tile_face_r_dim[64]{}, pack_tile_face_r_dim[64]{};
constexpr uint8_t unpack_narrow_tile[64]{}, pack_narrow_tile[64]{};
constexpr uint8_t unpack_tile_r_dim[64]{}, pack_tile_r_dim[64]{};
constexpr uint8_t unpack_tile_c_dim[64]{}, pack_tile_c_dim[64]{};
constexpr uint8_t unpack_num_faces_r_dim[64]{}, pack_num_faces_r_dim[64]{};
constexpr uint8_t unpack_num_faces_c_dim[64]{}, pack_num_faces_c_dim[64]{};
