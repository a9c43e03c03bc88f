#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "common/monitor.hpp"

/// Controls the double of libnvidia-encode.so.1, which runs over the double of libcuda or the real one.
namespace cuvio::doubles::nvenc {

/// The default is a card that has every feature.
struct Settings {
  /// The newest API of the driver, as major * 16 + minor. 0: that of the headers. NVENC_DOUBLE_API_VERSION
  int api_version = 0;
  /// False: opening answers NV_ENC_ERR_UNSUPPORTED_DEVICE, as on an H100. NVENC_DOUBLE_HAS_ENCODER
  bool has_encoder = true;
  int session_limit = 8;          ///< NVENC_DOUBLE_SESSION_LIMIT
  int session_limit_status = 21;  ///< Older drivers answer 10. NVENC_DOUBLE_SESSION_LIMIT_STATUS
  bool h264 = true;               ///< NVENC_DOUBLE_H264
  bool hevc = true;               ///< NVENC_DOUBLE_HEVC
  bool av1 = true;                ///< Only with headers 12.0 or later. NVENC_DOUBLE_AV1
  /// Two things that NVIDIA does not document, so that a client must work with either answer: whether an
  /// address within an allocation can be registered, and whether AV1's packets have their outputTimeStamp.
  bool registers_inner_addresses = true;  ///< NVENC_DOUBLE_REGISTERS_INNER_ADDRESSES
  bool av1_has_timestamps = true;         ///< NVENC_DOUBLE_AV1_HAS_TIMESTAMPS
  /// Values of NV_ENC_CAPS that replace the defaults, for every codec. They are reported and enforced.
  /// NVENC_DOUBLE_ENGINES sets NV_ENC_CAPS_NUM_ENCODER_ENGINES.
  std::map<int, int> caps{};
};

/// Parameters by the names of nvEncodeAPI.h, with numbers in decimal and GUIDs by name ("P4", "HEVC"):
///
///     init.encodeWidth                              init.config.rcParams.averageBitRate
///     init.config.h264.idrPeriod                    init.config.hevc.vui.colourMatrix
///     reconfigure[0].config.rcParams.maxBitRate     picture[3].encodePicFlags
///
/// Pointers and handles are left out.
using Fields = std::map<std::string, std::string>;

/// What one session was given.
struct SessionRecord {
  void* context = nullptr;  ///< The CUcontext that it was opened on.
  Fields fields{};
  std::size_t registrations = 0;
  /// The device address of each picture, each confirmed with cuPointerGetAttribute to be of `context`.
  std::vector<unsigned long long> inputs{};
};

/// Calls are named as in the function list: "nvEncEncodePicture". `live()` counts "session", "registration",
/// "mapping", "input buffer" and "bitstream buffer".
Monitor& monitor();

void configure(const Settings& settings);
/// Forgets every session and record, clears the monitor and applies `settings`.
void reset(const Settings& settings = {});

/// Every session that was initialized since the last reset, closed ones included, oldest first.
std::vector<SessionRecord> sessions();

/// Reads the fields of the last session of another process, which wrote them to the file named by
/// NVENC_DOUBLE_DUMP, one `name=value` a line.
Fields read_dump(const std::string& path);

}  // namespace cuvio::doubles::nvenc
