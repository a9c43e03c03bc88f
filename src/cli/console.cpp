#include "console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <mutex>
#include <new>
#include <system_error>

#include "cuvio/error.hpp"
#include "cuvio/log.hpp"

namespace cuvio::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

std::atomic<Verbosity> verbosity{Verbosity::normal};
std::mutex mutex;
bool bar_is_shown = false;
double bar_drawn_at = 0;

void write_error(const std::string& text) { std::fputs(text.c_str(), stderr); }

void erase_bar() {
  if (bar_is_shown) write_error(std::string(erase_line));
  bar_is_shown = false;
}

std::string clock_time(double seconds) {
  const auto whole = std::llround(std::min(seconds, 1e7));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string progress_line(std::int64_t frames, std::optional<std::int64_t> expected, double elapsed,
                          int columns) {
  const double fps = static_cast<double>(frames) / elapsed;
  if (!expected || frames == 0 || frames > *expected)
    return fmt::format("{} frames, {:.0f} fps", frames, fps);
  const std::string figures = fmt::format(" {}/{} frames, {:.0f} fps, {} left", frames, *expected, fps,
                                          clock_time(static_cast<double>(*expected - frames) / fps));
  const int width = std::clamp(columns - 50, 0, 30);
  const auto filled = static_cast<std::size_t>(width * frames / *expected);
  return fmt::format("[{}{}]{}", std::string(filled, '#'), std::string(width - filled, '.'), figures);
}

std::string damage_in(const ReaderStatus& status) {
  std::string words;
  const auto add = [&](const std::string& finding) { words += (words.empty() ? "; " : ", ") + finding; };
  if (status.damaged_frames > 0) add(fmt::format("{} damaged", status.damaged_frames));
  if (status.lost_frames > 0) add(fmt::format("{} lost", status.lost_frames));
  if (status.holes > 0) add(counted(status.holes, "hole"));
  if (status.outages > 0)
    add(fmt::format("{} of {:.1f} s in all", counted(status.outages, "outage"), status.outage_seconds));
  if (status.truncated) add("the input is cut off");
  return words;
}

[[noreturn]] void fail_to_print() {
  throw Error(ErrorCode::io, "standard output: cannot write it: " + std::generic_category().message(errno));
}

}  // namespace

void set_verbosity(Verbosity level) { verbosity = level; }

std::string printable(std::string_view text) {
  std::string line;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    line += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return line;
}

void print_error(std::string_view message) {
  const std::lock_guard lock(mutex);
  erase_bar();
  write_error(fmt::format("cuvio: {}\n", printable(message)));
}

void print_notice(std::string_view message) {
  if (verbosity != Verbosity::quiet) print_error(message);
}

void print_library_log() {
  capture_ffmpeg_log();
  set_log_callback([](LogLevel level, std::string_view message) {
    if (level != LogLevel::debug || verbosity == Verbosity::verbose) print_notice(message);
  });
}

ExitStatus report_failure(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    const bool exists = error.code() == ErrorCode::already_exists;
    print_error(error.code() == ErrorCode::cancelled
                    ? "interrupted"
                    : error.what() + std::string(exists ? " (-y replaces it)" : ""));
    if (error.code() == ErrorCode::cancelled) return interrupted;
    return error.code() == ErrorCode::invalid_argument ? wrong_usage : failed;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return failed;
}

void print_output(std::string_view text) {
  static const bool shares_terminal = isatty(STDOUT_FILENO) != 0;
  const std::lock_guard lock(mutex);
  if (shares_terminal) erase_bar();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) fail_to_print();
}

void finish_output() {
  if (std::fflush(stdout) != 0) fail_to_print();
}

void show_progress(std::int64_t frames, std::optional<std::int64_t> expected, double elapsed_seconds) {
  static const bool on_terminal = isatty(STDERR_FILENO) != 0;
  if (!on_terminal || verbosity == Verbosity::quiet) return;
  const std::lock_guard lock(mutex);
  if (elapsed_seconds < bar_drawn_at + 0.1) return;
  bar_drawn_at = elapsed_seconds;
  const int columns = terminal_columns();
  const std::string line = progress_line(frames, expected, elapsed_seconds, columns);
  write_error(fmt::format("{}{}", erase_line, line.substr(0, columns - 1)));
  bar_is_shown = true;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string summary(const ReaderStatus& status, std::int64_t frames, double elapsed_seconds) {
  const std::string where = status.decoder.hardware ? "on " + counted(status.engines, "engine")
                            : status.engines > 1    ? fmt::format("in software, {} at once", status.engines)
                                                    : "in software";
  return fmt::format("{} in {:.2f} s ({:.0f} fps){}; decoder {} {}", counted(frames, "frame"),
                     elapsed_seconds, static_cast<double>(frames) / elapsed_seconds, damage_in(status),
                     status.decoder.name, where);
}

}  // namespace cuvio::cli
