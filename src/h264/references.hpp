#pragma once

// The decoder's store of reference pictures (section 8.2), as the slice headers steer it.

#include <optional>
#include <vector>

#include "h264/group.hpp"

namespace cuvio::detail::h264 {

/// By how many pictures decoding runs ahead of display.
inline int reorder_delay(const Parameters& parameters) { return layers_within(parameters.b_frames + 1); }

/// max_num_ref_frames
int stored_pictures(const Parameters& parameters);

int frame_number_bits(const Parameters& parameters);

/// A coded picture's pixels and motion.
struct Reconstruction {
  Buffer memory;
  std::uint8_t* picture = nullptr;
  Motion* motion = nullptr;
};

struct StoredPicture {
  std::int64_t number;
  std::int64_t frame_number;  ///< frame_num, before it wraps.
  bool is_anchor;
  PictureSums sums;
  std::shared_ptr<Reconstruction> reconstruction;
};

/// A picture's place among its references.
struct Slice {
  StoredPicture own;
  std::int64_t order = 0;  ///< In frames since the key frame.
  int key_parity = 0;
  std::vector<StoredPicture> lists[2] = {};
  bool reorders[2] = {};                    ///< The list differs from the one that a decoder starts with.
  std::optional<std::int64_t> evicts = {};  ///< The frame number of a picture that goes, if not the oldest.
};

/// A copy is a state to which the encoder can return.
class References {
 public:
  explicit References(const Parameters& parameters) : parameters_(&parameters) {}

  /// Takes the pictures in coding order.
  Slice add(const Picture& picture);

 private:
  void fill_lists(const Picture& picture, Slice& slice) const;
  bool is_spent(const StoredPicture& stored) const;

  const Parameters* parameters_;
  std::vector<StoredPicture> stored_;    // In coding order.
  std::vector<std::int64_t> ancestors_;  // The B pictures that the current one may refer to.
  std::int64_t key_number_ = 0;
  std::int64_t frame_number_ = 0;
  int keys_ = 0;
};

}  // namespace cuvio::detail::h264
