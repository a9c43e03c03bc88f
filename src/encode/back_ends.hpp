#pragma once

// What the names in EncoderOptions::encoder mean. Nothing else looks at such a name.

#include <memory>
#include <optional>
#include <string>

#include "encode/session.hpp"

namespace cuvio::detail {

/// False for the library's own back ends, and for the names that leave the choice among those open.
bool names_libavcodec_encoder(const std::string& encoder);

/// FFmpeg's name for the one codec that the encoder makes; nothing if it makes several.
/// Throws ErrorCode::unsupported if there is no such encoder.
std::optional<std::string> only_codec_of(const std::string& encoder);

/// FFmpeg's name for the codec that the options ask for. Throws if their encoder does not make their codec.
std::string codec_asked_for(const EncoderOptions& options);

/// The options' `backend`, or the value that their `encoder` stands for.
Backend backend_asked_for(const EncoderOptions& options);

struct OpenedSession {
  std::unique_ptr<EncodeSession> session;
  std::string fallback_reason = {};  ///< Why the back ends that come before it declined.
  SessionOpener open_another = {};   ///< Of the same back end.
};

/// Opens the first of the allowed back ends that can do the job.
OpenedSession open_session(const EncodeSettings& settings, const EncoderOptions& options);

}  // namespace cuvio::detail
