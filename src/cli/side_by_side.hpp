#pragma once

#include <cstddef>
#include <functional>

#include "cuvio/context.hpp"

namespace cuvio::cli {

/// Short clips keep the engines busy only if some are being opened while others are decoded. This
/// makes them take turns with fewer decoders, and returns how many to work on at once.
int prepare_for_many_files(const Context& context);

/// Does jobs 0 to `count` - 1 on so many threads. A job's failure is printed, and the others go on. Returns
/// how many failed. After an interrupt no job starts, and it throws ErrorCode::cancelled.
int run_side_by_side(std::size_t count, int threads, const std::function<void(std::size_t job)>& work);

}  // namespace cuvio::cli
