#pragma once

#include <memory>
#include <stop_token>

#include "io/draft.hpp"

namespace cuvio::detail {

/// An MP4 index (a moov box) for media that lies `shift` bytes later. It grows if offsets then need 64 bits.
std::string shifted_index(std::string_view index, std::int64_t shift);

/// Moves a whole MP4's index from its end to its front, where a player needs it to start during a download.
/// libavformat would copy all of the media in place, which cannot be broken off. Here the file system makes
/// room at once if it can. Else the file is copied, and a stop or a full disk leaves it as it was: then the
/// result is false.
bool move_index_to_front(std::unique_ptr<Draft>& file, const std::stop_token& stop);

/// The same where there is no room for a copy. A stop counts only before the media has begun to move.
bool move_index_in_place(Editable& file, const std::stop_token& stop);

/// Newer versions of libavformat add Apple's box for stereo and 360-degree video. It cannot say how the views
/// are packed or turned, and their own demuxer lets it overrule the boxes that can.
void erase_rival_view_boxes(Editable& file);

}  // namespace cuvio::detail
