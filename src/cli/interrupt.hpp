#pragma once

#include <stop_token>

namespace cuvio::cli {

/// Turns the first SIGINT or SIGTERM into a stop request; a second one ends the program at once.
/// Call it before any other thread starts.
void watch_for_interrupts();

/// Until this is first called, an interrupt ends the program at once.
std::stop_token interrupt_token();

}  // namespace cuvio::cli
