#pragma once

// The choices of encoding, from which the program and the Python package make their options. The library
// exports these for those two alone: this header is not installed.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cuvio/encoder.hpp"

namespace cuvio {

struct CompressionOption {
  /// A 64-bit field counts bits, or bits per second, and is 0 when it is not set.
  using Field = std::variant<bool Compression::*, std::optional<bool> Compression::*,
                             std::optional<int> Compression::*, std::optional<double> Compression::*,
                             std::int64_t Compression::*, std::string Compression::*, Tuning Compression::*,
                             std::map<std::string, std::string> Compression::*>;

  std::string_view name;        ///< Of the field, and of the argument in Python: "max_bitrate".
  std::string_view flag;        ///< Of the program: "--max-bitrate".
  std::string_view value_name;  ///< What the program's help calls its value. Empty if it takes none.
  Field field;
  std::string_view help;

  /// The range of a number, with both ends.
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// One for each field of Compression.
CUVIO_API std::span<const CompressionOption> compression_options() noexcept;

/// The option's help, followed by its range if that is a narrow one.
CUVIO_API std::string help_of(const CompressionOption& option);

/// Takes the usual names in either case: "low_latency", "low-latency", "zerolatency", "ull".
CUVIO_API Tuning parse_tuning(const std::string& name);

/// What EncoderOptions::encoder takes beside libavcodec's names: "auto", for the first back end that can do
/// the job; "gpu", for the first such on the GPU; and each back end, in order of preference.
CUVIO_API std::vector<std::string> encoder_names();

/// Whether that choice may encode on a GPU, so that frames from the host are worth uploading for it.
/// Throws ErrorCode::unsupported if there is no such encoder.
CUVIO_API bool may_encode_on_gpu(const std::string& encoder, Backend backend = Backend::automatic);

}  // namespace cuvio
