#pragma once

#include <stdexcept>
#include <string>

#include "cuvio/export.hpp"

namespace cuvio {

enum class ErrorCode {
  invalid_argument,  ///< An option, or a call that the object's state does not allow.
  out_of_range,      ///< A frame index or a time that the video does not have.
  io,                ///< A file or stream could not be opened, read or written.
  already_exists,    ///< The output exists and may not be replaced.
  invalid_data,      ///< The input is not video, or is damaged beyond use.
  unsupported,       ///< Valid, but beyond this card, this FFmpeg or this library.
  unavailable,       ///< No usable driver, driver library or GPU.
  out_of_memory,     ///< Of the GPU, of the host or of a budget. The context still works.
  wrong_context,     ///< A frame, pointer or stream belongs to another context.
  context_lost,      ///< The context was reset, has faulted or was left behind by fork().
  timed_out,         ///< A network peer did not answer, fell silent or took no more.
  cancelled,         ///< The application asked to stop.
  cuda,              ///< Any other failure of CUDA or NVDEC.
  nvenc,             ///< Any other failure of NVENC.
  ffmpeg,            ///< Any other failure of FFmpeg.
};

/// The library's one exception type. what() is a single line that names the cause.
class CUVIO_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, int status = 0)
      : std::runtime_error(message), code_(code), status_(status) {}

  ErrorCode code() const noexcept { return code_; }

  /// The CUresult, NVENCSTATUS or (negative) AVERROR behind the error; 0 if there was none.
  int status() const noexcept { return status_; }

 private:
  ErrorCode code_;
  int status_;
};

}  // namespace cuvio
