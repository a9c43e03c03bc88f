#include "sending_flags.hpp"

#include <filesystem>

#include "values.hpp"

namespace cuvio::cli {

void SendingFlags::add_to(Command& command) {
  command.heading("Sending to a URL (rtmp, rtmps, srt, udp, tcp)");
  command.flag("--drop-frames", "Drop frames while the peer does not keep up, instead of waiting for it",
               [this] { options_.drop_frames = true; });
  command.option("--max-delay", "TIME", "How far the peer may fall behind; 2s by default",
                 [this](const std::string& text) { options_.max_delay_seconds = parse_seconds(text); });
  command.option("--real-time", "on|off", "Send no faster than the video plays; on unless the input is live",
                 [this](const std::string& text) { options_.real_time = parse_switch(text); });
}

Output SendingFlags::output(const std::string& text, const UrlOptions& network) const {
  std::error_code ignored;
  if (!looks_like_url(text) || std::filesystem::exists(text.substr(0, text.find('/')), ignored))
    return Output(text);
  SendOptions options = options_;
  options.timeout_seconds = network.timeout_seconds;
  options.verify_certificate = network.verify_certificate;
  options.ca_file = network.ca_file;
  return Output::to_url(text, options);
}

}  // namespace cuvio::cli
