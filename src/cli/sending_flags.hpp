#pragma once

#include "command.hpp"
#include "cuvio/input.hpp"
#include "cuvio/output.hpp"

namespace cuvio::cli {

/// The options for an output that is a URL.
class SendingFlags {
 public:
  void add_to(Command& command);

  /// What is typed like "rtmp://..." is a URL, and all else a file's name. The time-out and the certificates
  /// are those for inputs.
  Output output(const std::string& text, const UrlOptions& network) const;

 private:
  SendOptions options_;
};

}  // namespace cuvio::cli
