#pragma once

// Clips whose frames and sound can be told apart by their contents, and ways to spoil their times.

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cuvio/input.hpp"
#include "cuvio/packet.hpp"

namespace cuvio::test {

inline constexpr int timed_clip_seconds = 16;
inline constexpr int timed_clip_frames = 25 * timed_clip_seconds;

/// Has a key frame each second, and sound if the container holds any. The extension chooses the container and
/// the codecs, and "fragments.mp4" is fragmented. It is made once.
const std::string& timed_clip(std::string_view wanted);

/// A clip's name as a test's.
std::string name_of_clip(const testing::TestParamInfo<std::string>& info);

/// Seconds, by a frame's hash or an audio packet's bytes.
using Times = std::map<std::string, double>;

Times frame_times(const Input& input);
Times sound_times(const Input& input);

std::vector<Packet> all_packets(const Input& input);

/// Adds to the stored time of one packet of an FLV, IVF, Matroska or MPEG-TS file, or to that of its fragment
/// in MP4. It returns false where the container cannot store the result.
bool move_packet(std::string& bytes, const std::string& name, const Packet& packet, double seconds);

}  // namespace cuvio::test
