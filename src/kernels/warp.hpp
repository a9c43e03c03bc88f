#pragma once

// A warp and its matrix unit. The host keeps each lane's registers in an array and multiplies in loops.

#include "kernels/portable.hpp"

namespace cuvio::detail::kernels {

inline constexpr int warp_lanes = 32;

// A 16x16 matrix is spread over a warp as PTX's mma instruction has it. Lane 4g + t holds rows g and g + 8,
// and of each the columns 2t, 2t + 1, 2t + 8 and 2t + 9.

/// Pairs of float16: of row g, of row g + 8, and then the same two rows' later columns.
using HalfMatrix = Vector<std::uint32_t, 4>;

/// Of row g and of row g + 8.
struct FloatMatrix {
  Float4 rows[2];
};

#ifdef __CUDACC__

template <class T>
struct PerLane {
  T own;
  CUVIO_KERNEL_CODE T& operator[](int) { return own; }
  CUVIO_KERNEL_CODE const T& operator[](int) const { return own; }
};

template <class Work>
CUVIO_KERNEL_CODE void for_each_lane(Work work) {
  work(static_cast<int>(threadIdx.x % warp_lanes));
}

/// Spreads items 0 to count - 1 over the block's warps.
template <class Work>
CUVIO_KERNEL_CODE void for_each_warp(int count, Work work) {
  CUVIO_NO_UNROLL
  for (int item = threadIdx.x / warp_lanes; item < count; item += block_threads / warp_lanes) {
    forget_memory();
    work(item);
  }
}

/// sums += left * transposed(right)
CUVIO_KERNEL_CODE void multiply_add(const PerLane<HalfMatrix>& left, const PerLane<HalfMatrix>& right,
                                    PerLane<FloatMatrix>& sums) {
  const std::uint32_t* const a = left.own.at;
  Float4* const rows = sums.own.rows;
  CUVIO_UNROLL
  for (int half = 0; half < 2; ++half) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(rows[0].at[2 * half]), "+f"(rows[0].at[2 * half + 1]), "+f"(rows[1].at[2 * half]),
          "+f"(rows[1].at[2 * half + 1])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(right.own.at[half]), "r"(right.own.at[half + 2]));
  }
}

CUVIO_KERNEL_CODE std::uint32_t pair_of_halves(float first, float second) {
  const __half2 pair = __floats2half2_rn(first, second);
  return *reinterpret_cast<const std::uint32_t*>(&pair);
}

/// Two of a word's bytes as denormal float16: each is its value times 2^-24.
CUVIO_KERNEL_CODE std::uint32_t pair_of_bytes(std::uint32_t word, int first, int second) {
  return __byte_perm(word, 0, 0x4040 + first + (second << 8));
}

#else

template <class T>
struct PerLane {
  T all[warp_lanes];
  T& operator[](int lane) { return all[lane]; }
  const T& operator[](int lane) const { return all[lane]; }
};

template <class Work>
void for_each_lane(Work work) {
  for (int lane = 0; lane < warp_lanes; ++lane) work(lane);
}

template <class Work>
void for_each_warp(int count, Work work) {
  for (int item = 0; item < count; ++item) work(item);
}

inline void multiply_add(const PerLane<HalfMatrix>& left, const PerLane<HalfMatrix>& right,
                         PerLane<FloatMatrix>& sums) {
  float whole[2][16][16];
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 16; ++column) {
      for (int side = 0; side < 2; ++side) {
        const std::uint32_t pair =
            (side == 0 ? left : right)[row % 8 * 4 + column % 8 / 2].at[column / 8 * 2 + row / 8];
        whole[side][row][column] = float_of_half(static_cast<std::uint16_t>(pair >> (column % 2 * 16)));
      }
    }
  }
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 16; ++column) {
      float& sum = sums[row % 8 * 4 + column % 8 / 2].rows[row / 8].at[column / 8 * 2 + column % 2];
      for (int inner = 0; inner < 16; ++inner) sum += whole[0][row][inner] * whole[1][column][inner];
    }
  }
}

inline std::uint32_t pair_of_halves(float first, float second) {
  return half_of(first) | std::uint32_t{half_of(second)} << 16;
}

inline std::uint32_t pair_of_bytes(std::uint32_t word, int first, int second) {
  return byte_of(word, first) | byte_of(word, second) << 16;
}

#endif

}  // namespace cuvio::detail::kernels
