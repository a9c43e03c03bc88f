#include "selftest_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "info.hpp"

namespace cuvio::cli {
namespace {

Json describe_check(const Check& check) {
  Json json{{"name", check.name}, {"passed", check.fault.empty()}};
  if (!check.fault.empty()) json["fault"] = check.fault;
  if (!check.format.empty()) json["format"] = check.format;
  if (check.decoder.empty()) return json;
  json.update({{"encoder", check.encoder},
               {"encoder_fps", check.encoder_fps},
               {"decoder", check.decoder},
               {"decoder_fps", check.decoder_fps},
               {"worst_psnr", check.worst_psnr}});
  return json;
}

}  // namespace

bool SelftestReport::passed() const {
  return std::ranges::all_of(checks, [](const Check& check) { return check.fault.empty(); });
}

std::string SelftestReport::heading() const {
  return fmt::format("{} frames of {}x{}\n{:<15}{:<22}{:<22}worst PSNR\n", frames, size.width, size.height,
                     "codec", "encoder", "decoder");
}

std::string SelftestReport::json() const {
  Json json = describe_machine();
  json.update({{"device", device},
               {"width", size.width},
               {"height", size.height},
               {"frames", frames},
               {"passed", passed()}});
  for (const Check& check : checks) json["checks"].push_back(describe_check(check));
  return json_text(json);
}

std::string line_of(const Check& check) {
  std::string line = fmt::format("{:<15}", fmt::format("{:<5} {}", check.name, check.format));
  if (!check.decoder.empty()) {
    line += fmt::format("{:<9} {:>6.0f} fps  {:<9} {:>6.0f} fps  {:>5.1f} dB  ", check.encoder,
                        check.encoder_fps, check.decoder, check.decoder_fps, check.worst_psnr);
  }
  return line + (check.fault.empty() ? "ok" : "FAILED: " + check.fault) + "\n";
}

}  // namespace cuvio::cli
