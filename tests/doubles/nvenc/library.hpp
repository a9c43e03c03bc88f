#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "nvenc/session.hpp"

namespace cuvio::doubles::nvenc {

/// All state of the double.
struct Library {
  Library();

  int api_version() const { return settings.api_version != 0 ? settings.api_version : header_version; }

  Monitor monitor;
  std::mutex mutex;
  Settings settings;
  std::map<void*, std::unique_ptr<Session>> sessions;  ///< Null where opening failed.
  std::vector<std::shared_ptr<const SessionRecord>> records;
};

Library& library();

}  // namespace cuvio::doubles::nvenc
