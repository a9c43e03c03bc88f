#pragma once

// A frame's captions and user data in the forms that SEI messages and FFmpeg's side data share.

#include <cstdint>
#include <span>
#include <vector>

#include "cuvio/frame.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

inline constexpr std::size_t caption_triple_bytes = 3;

/// `payload` is a UUID and the data. One that is too short, or is an encoder's signature, is left out.
void add_user_data(std::span<const std::uint8_t> payload, FrameProperties& frame);
std::vector<std::uint8_t> payload_of(const UserData& data);

/// Each adds the captions and user data of the first frame to the second.
void copy_messages(const AVFrame& source, FrameProperties& target);
void copy_messages(const FrameProperties& source, AVFrame& target);

}  // namespace cuvio::detail
