#pragma once

#include <memory>

#include "encode/session.hpp"

namespace cuvio::detail {

/// A session that deals closed GOPs out to several sessions of one back end, each on a thread of its own, and
/// puts their packets back in order: see Compression::parallel_gops. `open_first` chooses the back end, and
/// `open_another` opens more of it.
std::unique_ptr<EncodeSession> open_parallel_gops(const EncodeSettings& settings,
                                                  const SessionOpener& open_first,
                                                  const SessionOpener& open_another);

}  // namespace cuvio::detail
