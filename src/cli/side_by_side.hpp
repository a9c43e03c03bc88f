#pragma once

#include <cstddef>
#include <functional>

#include "cuvio/context.hpp"

namespace cuvio::cli {

enum class Work { decoding, transcoding };

/// Short clips keep the engines busy only if some are being opened while others are decoded.
int files_at_once(const Context& context, Work work);

/// Does jobs 0 to `count` - 1 on so many threads. A job's failure is printed, and the others go on. Returns
/// how many failed. After an interrupt no job starts, and it throws ErrorCode::cancelled.
int run_side_by_side(std::size_t count, int threads, const std::function<void(std::size_t job)>& work);

}  // namespace cuvio::cli
