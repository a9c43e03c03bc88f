#include "nvenc/library.hpp"

#include <fstream>

namespace cuvio::doubles::nvenc {
namespace {

Census take_census() {
  const std::lock_guard lock(library().mutex);
  Census census{{"session", library().sessions.size()}};
  for (const auto& [handle, session] : library().sessions) {
    if (!session) continue;
    for (const auto& [kind, count] : session->census()) census[kind] += count;
  }
  return census;
}

[[gnu::destructor]] void report_at_exit() {
  monitor().write_report();
  library().write_dump();
}

}  // namespace

void Library::write_dump() const {
  const std::string path = monitor.text_setting("DUMP");
  if (path.empty() || records.empty()) return;
  std::ofstream dump(path);
  for (const auto& [name, value] : records.back()->fields) dump << name << '=' << value << '\n';
}

Library::Library() : monitor("NVENC_DOUBLE", NV_ENC_ERR_GENERIC, take_census) {
  monitor.read_setting("API_VERSION", settings.api_version);
  monitor.read_setting("HAS_ENCODER", settings.has_encoder);
  monitor.read_setting("SESSION_LIMIT", settings.session_limit);
  monitor.read_setting("SESSION_LIMIT_STATUS", settings.session_limit_status);
  monitor.read_setting("H264", settings.h264);
  monitor.read_setting("HEVC", settings.hevc);
  monitor.read_setting("AV1", settings.av1);
  monitor.read_setting("REGISTERS_INNER_ADDRESSES", settings.registers_inner_addresses);
  monitor.read_setting("AV1_HAS_TIMESTAMPS", settings.av1_has_timestamps);
  if (const int engines = monitor.setting("ENGINES", 0); engines > 0)
    settings.caps[NV_ENC_CAPS_NUM_ENCODER_ENGINES] = engines;
}

Library& library() {
  static auto* const instance = new Library;  // Outlives every client's static destructors.
  return *instance;
}

Monitor& monitor() { return library().monitor; }

void configure(const Settings& settings) {
  const std::lock_guard lock(library().mutex);
  library().settings = settings;
}

void reset(const Settings& settings) {
  configure(settings);
  monitor().clear();
  const std::lock_guard lock(library().mutex);
  library().sessions.clear();
  library().records.clear();
  library().released_despite_fault.clear();
}

std::vector<SessionRecord> sessions() {
  const std::lock_guard lock(library().mutex);
  std::vector<SessionRecord> copies;
  for (const auto& record : library().records) copies.push_back(*record);
  return copies;
}

Fields read_dump(const std::string& path) {
  Fields fields;
  std::ifstream dump(path);
  for (std::string name; std::getline(dump, name, '=');) std::getline(dump, fields[name]);
  return fields;
}

}  // namespace cuvio::doubles::nvenc
