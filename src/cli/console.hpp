#pragma once

// Standard error: messages and the progress bar. Safe from any thread.

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "command.hpp"
#include "cuvio/video_reader.hpp"

namespace cuvio::cli {

enum class Verbosity { quiet, normal, verbose };
void set_verbosity(Verbosity level);

void print_library_log();

/// Each prints one line. Control characters, as in a file's name, are escaped.
void print_error(std::string_view message);
void print_notice(std::string_view message);

/// Prints the failure, and returns the exit status that goes with it.
ExitStatus report_failure(const std::exception_ptr& failure);

/// Writes to standard output. Both throw if it cannot be written.
void print_output(std::string_view text);
void finish_output();

/// Redraws the bar, at most ten times a second, and only on a terminal.
void show_progress(std::int64_t frames, std::optional<std::int64_t> expected, double elapsed_seconds);

/// "1 frame", "2 frames".
std::string counted(std::int64_t count, std::string_view noun);

/// "9000 frames in 2.20 s (4091 fps); 12 damaged, 2 lost; decoder nvdec on 7 engines".
std::string summary(const ReaderStatus& status, std::int64_t frames, double elapsed_seconds);

std::string printable(std::string_view text);

}  // namespace cuvio::cli
