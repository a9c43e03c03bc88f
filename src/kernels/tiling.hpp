#pragma once

#include "kernels/jobs.hpp"

namespace cuvio::detail::kernels {

/// `origin` and `step` are in source pixels, of which `first` to `last` may be read.
Axis make_axis(Kernel kernel, double origin, double step, int first, int last);

/// Chooses the tile of a job that has its grid, samplings, planes and components, and lays out its shared
/// memory. False if even the smallest tile reads more of the source than fits there.
[[nodiscard]] bool cut_into_tiles(ResampleJob& job);

/// Large tiles work out fewer weights, but only a batch has enough of them to fill a GPU.
enum class TileSize { small, large };

/// The same for the tensor cores.
[[nodiscard]] bool cut_into_tiles(MatrixJob& job, TileSize size);

void cut_into_blocks(RgbJob& job);
void cut_into_blocks(DeinterlaceJob& job);

}  // namespace cuvio::detail::kernels
