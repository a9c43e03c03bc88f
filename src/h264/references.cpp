#include "h264/references.hpp"

#include <algorithm>
#include <bit>

namespace cuvio::detail::h264 {
namespace {

int stored_anchors(const Parameters& parameters) {
  return std::max(parameters.references, parameters.b_frames > 0 ? 2 : 1);
}

}  // namespace

int stored_pictures(const Parameters& parameters) {
  return stored_anchors(parameters) + std::max(0, reorder_delay(parameters) - 1);
}

int frame_number_bits(const Parameters& parameters) {
  // The number must not come round while a picture is stored.
  const auto longest_stay =
      static_cast<unsigned>((stored_pictures(parameters) + 1) * (parameters.b_frames + 1));
  return std::max(4, static_cast<int>(std::bit_width(longest_stay)));
}

/// Whether it is a B picture that neither this picture nor a later one refers to. Then it has been shown.
bool References::is_spent(const StoredPicture& stored) const {
  return !stored.is_anchor && std::ranges::find(ancestors_, stored.number) == ancestors_.end();
}

Slice References::add(const Picture& picture) {
  const Source& source = *picture.source;
  if (picture.role == Role::key) {
    stored_.clear();
    key_number_ = source.number;
    frame_number_ = 0;
    keys_ ^= 1;
  }
  ancestors_.resize(std::max(0, picture.layer - 1));
  Slice slice{
      {source.number, frame_number_, picture.is_anchor(), source.sums, std::make_shared<Reconstruction>()},
      source.number - key_number_,
      keys_};
  if (picture.role != Role::key) fill_lists(picture, slice);
  if (picture.role == Role::leaf) return slice;

  if (std::ssize(stored_) == stored_pictures(*parameters_)) {
    auto leaving =
        std::ranges::find_if(stored_, [&](const StoredPicture& stored) { return is_spent(stored); });
    if (leaving == stored_.end()) leaving = std::ranges::find_if(stored_, &StoredPicture::is_anchor);
    if (leaving != stored_.begin()) slice.evicts = leaving->frame_number;
    stored_.erase(leaving);
  }
  stored_.push_back(slice.own);
  if (!picture.is_anchor()) ancestors_.push_back(source.number);
  ++frame_number_;
  return slice;
}

/// A picture refers to anchors and to its own ancestors only, so that a whole layer can be coded at once.
void References::fill_lists(const Picture& picture, Slice& slice) const {
  const std::int64_t own = picture.source->number;
  for (int list = 0; list < (picture.is_anchor() ? 1 : 2); ++list) {
    std::vector<StoredPicture> initial(stored_.rbegin(), stored_.rend());
    if (!picture.is_anchor()) {
      std::erase_if(initial,
                    [&](const StoredPicture& stored) { return (stored.number < own) != (list == 0); });
      std::ranges::sort(initial, {},
                        [&](const StoredPicture& stored) { return std::abs(stored.number - own); });
    }
    const int wanted = picture.is_anchor() ? parameters_->references : parameters_->b_references;
    for (std::size_t index = 0; index < initial.size() && std::ssize(slice.lists[list]) < wanted; ++index) {
      if (is_spent(initial[index])) continue;
      slice.reorders[list] |= index != slice.lists[list].size();
      slice.lists[list].push_back(initial[index]);
    }
  }
}

}  // namespace cuvio::detail::h264
