#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "cuvio/video_reader.hpp"
#include "schedule/damage_tracker.hpp"

namespace cuvio::detail {

/// Enters damage in a reader's status, and logs the first of it. If the reader is strict, each member
/// then throws ErrorCode::invalid_data.
class DamageReport {
 public:
  DamageReport(ReaderStatus& status, std::string input_name, bool strict)
      : status_(status), input_name_(std::move(input_name)), strict_(strict) {}

  /// For each frame that is about to be handed out.
  void note_frame(const FrameProperties& frame);
  void note_lost(Losses losses);
  void note_truncation();

  /// For what the index has found in the whole file, some of which may have been noted before.
  void note_in_all(Losses losses);

 private:
  bool is_sound() const { return status_.damaged_frames + status_.lost_frames + status_.holes == 0; }
  void report(Losses losses, const std::string& place, bool is_news) const;
  std::string place() const;
  void report(const std::string& finding, bool is_news) const;

  ReaderStatus& status_;
  std::string input_name_;
  bool strict_;
  FrameProperties last_;
};

}  // namespace cuvio::detail
