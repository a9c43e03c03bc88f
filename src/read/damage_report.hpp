#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "cuvio/video_reader.hpp"

namespace cuvio::detail {

/// Enters damage in a reader's status, and logs the first of it. If the reader is strict, each member
/// then throws ErrorCode::invalid_data.
class DamageReport {
 public:
  DamageReport(ReaderStatus& status, std::string input_name, bool strict)
      : status_(status), input_name_(std::move(input_name)), strict_(strict) {}

  /// For each frame that is about to be handed out.
  void note_frame(const FrameProperties& frame);
  void note_lost(std::int64_t frames);
  void note_truncation();

 private:
  std::string place() const;
  void report(const std::string& finding, bool is_news) const;

  ReaderStatus& status_;
  std::string input_name_;
  bool strict_;
  FrameProperties last_;
};

}  // namespace cuvio::detail
