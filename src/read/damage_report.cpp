#include "read/damage_report.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/log.hpp"

namespace cuvio::detail {

void DamageReport::note_frame(const FrameProperties& frame) {
  last_ = frame;
  if (!frame.damaged) return;
  const bool is_news = is_sound();
  ++status_.damaged_frames;
  report(fmt::format("it is damaged at {:.3f} s", frame.seconds()), is_news);
}

void DamageReport::note_lost(Losses losses) {
  const bool is_news = is_sound();
  status_.lost_frames += losses.frames;
  status_.holes += losses.holes;
  if (losses.frames > 0 || losses.holes > 0) report(losses, place(), is_news);
}

void DamageReport::note_in_all(Losses losses) {
  const bool is_news = is_sound();
  status_.lost_frames = std::max(status_.lost_frames, losses.frames);
  status_.holes = std::max(status_.holes, losses.holes);
  if (losses.frames > 0 || losses.holes > 0) report(losses, "", is_news);
}

void DamageReport::report(Losses losses, const std::string& place, bool is_news) const {
  report((losses.frames > 0 ? "it is damaged, and frames are lost" : "a part of it is missing") + place,
         is_news);
}

void DamageReport::note_truncation() {
  report("it is cut off" + place(), !std::exchange(status_.truncated, true));
}

std::string DamageReport::place() const {
  return last_.pts == no_timestamp ? "" : fmt::format(" after {:.3f} s", last_.seconds());
}

void DamageReport::report(const std::string& finding, bool is_news) const {
  if (strict_) fail(ErrorCode::invalid_data, "{}; without the strict option, what is left is read", finding);
  if (is_news) log(LogLevel::warning, "{}: {}", input_name_, finding);
}

}  // namespace cuvio::detail
