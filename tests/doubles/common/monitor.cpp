#include "common/monitor.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <utility>

namespace cuvio::doubles {
namespace {

std::string_view without_version(std::string_view call) { return call.substr(0, call.rfind("_v")); }

}  // namespace

Monitor::Monitor(std::string prefix, int unknown_error, std::function<Census()> census)
    : prefix_(std::move(prefix)), unknown_error_(unknown_error), census_(std::move(census)) {
  inject_from_environment();
}

void Monitor::inject_from_environment() {
  const std::string text = text_setting("FAIL");
  if (text.empty()) return;
  const std::size_t colon = text.find(':');
  const std::string which = text.substr(0, colon);
  const int status = colon == std::string::npos ? 0 : std::stoi(text.substr(colon + 1));
  if (std::isdigit(static_cast<unsigned char>(text.front())) != 0) {
    inject({.after = std::stoul(which) - 1, .status = status});
  } else {
    inject({.call = which, .times = forever, .status = status});
  }
}

Lines Monitor::violations() const {
  const std::lock_guard lock(mutex_);
  return violations_;
}

std::size_t Monitor::calls(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  return static_cast<std::size_t>(std::count(log_.begin(), log_.end(), name));
}

Lines Monitor::log() const {
  const std::lock_guard lock(mutex_);
  return {log_.begin(), log_.end()};
}

Census Monitor::live() const {
  Census census = census_();
  std::erase_if(census, [](const auto& entry) { return entry.second == 0; });
  return census;
}

void Monitor::inject(Fault fault) {
  const std::lock_guard lock(mutex_);
  faults_.push_back(std::move(fault));
}

Lines Monitor::injected() const {
  const std::lock_guard lock(mutex_);
  return injected_;
}

void Monitor::clear() {
  const std::lock_guard lock(mutex_);
  violations_.clear();
  injected_.clear();
  log_.clear();
  faults_.clear();
}

int Monitor::enter(std::string_view call) {
  call = without_version(call);
  const std::lock_guard lock(mutex_);
  log_.push_back(call);
  for (Fault& fault : faults_) {
    if (fault.times == 0 || (!fault.call.empty() && fault.call != call)) continue;
    if (fault.after > 0) {
      --fault.after;
      continue;
    }
    --fault.times;
    injected_.emplace_back(call);
    return fault.status != 0 ? fault.status : unknown_error_;
  }
  return 0;
}

void Monitor::violation(std::string_view call, std::string_view what) {
  const std::lock_guard lock(mutex_);
  violations_.push_back(std::string(without_version(call)).append(": ").append(what));
}

void Monitor::write_report() const {
  const std::string path = text_setting("REPORT");
  if (path.empty()) return;
  std::ofstream report(path);
  for (const std::string& line : violations()) report << "violation " << line << '\n';
  for (const auto& [kind, count] : live()) report << "live " << kind << ' ' << count << '\n';
  Census counts;
  for (const std::string& call : log()) ++counts[call];
  for (const auto& [call, count] : counts) report << "calls " << call << ' ' << count << '\n';
}

std::string Monitor::text_setting(std::string_view name) const {
  const char* value = std::getenv((prefix_ + '_').append(name).c_str());
  return value != nullptr ? value : "";
}

long long Monitor::setting(std::string_view name, long long otherwise) const {
  const std::string text = text_setting(name);
  return text.empty() ? otherwise : std::stoll(text, nullptr, 0);
}

}  // namespace cuvio::doubles
