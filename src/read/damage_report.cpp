#include "read/damage_report.hpp"

#include "base/fail.hpp"
#include "base/log.hpp"

namespace cuvio::detail {

void DamageReport::note_frame(const FrameProperties& frame) {
  last_ = frame;
  if (!frame.damaged) return;
  const bool is_news = status_.damaged_frames++ + status_.lost_frames == 0;
  report(fmt::format("it is damaged at {:.3f} s", frame.seconds()), is_news);
}

void DamageReport::note_lost(std::int64_t frames) {
  const bool is_news = status_.damaged_frames + status_.lost_frames == 0;
  status_.lost_frames += frames;
  if (frames > 0) report("it is damaged, and frames are lost" + place(), is_news);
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
