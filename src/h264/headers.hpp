#pragma once

// The parameter sets and the slice headers, and the NAL units that carry them.

#include "h264/references.hpp"

namespace cuvio::detail::h264 {

/// The lowest level that holds the stream; the highest if none does.
const standard::Level& level_for(const Configuration& configuration);

/// The sequence's and the pictures' parameter set, with start codes.
ByteVector parameter_sets(const Configuration& configuration);

/// What the kernels made of a picture.
struct CodedSlice {
  Report report{};
  ByteVector data;
};

/// All NAL units of a picture, with start codes. `job` is the one that coded it.
ByteVector access_unit(const Configuration& configuration, const Picture& picture, const Slice& slice,
                       const PictureJob& job, const CodedSlice& coded);

inline constexpr std::size_t smallest_filler = 6;

/// Makes an access unit `bytes` longer, which is no less than that.
void append_filler(std::size_t bytes, ByteVector& units);

}  // namespace cuvio::detail::h264
