#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "nvenc/session.hpp"

namespace cuvio::doubles::nvenc {

/// All state of the double.
struct Library {
  Library();

  int api_version() const { return settings.api_version != 0 ? settings.api_version : header_version; }

  /// Also when a session ends, since a program may leave without running its exit handlers.
  void write_dump() const;

  Monitor monitor;
  std::mutex mutex;
  Settings settings;
  std::map<void*, std::unique_ptr<Session>> sessions;  ///< Null where opening failed.
  std::vector<std::shared_ptr<const SessionRecord>> records;
  std::set<std::pair<std::string_view, void*>>
      released_despite_fault;  ///< The client may try to release these again.
};

Library& library();

}  // namespace cuvio::doubles::nvenc
