#pragma once

#include <string>
#include <vector>

namespace cuvio::test {

struct Outcome {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
};

using Arguments = std::vector<std::string>;

/// Runs a program from PATH with no shell, and kills it after two minutes.
/// `environment` holds NAME=VALUE settings; `input` is the file behind standard input.
Outcome run(const Arguments& command, const Arguments& environment = {},
            const std::string& input = "/dev/null");

/// The standard output of ffmpeg or ffprobe, run quietly. They throw if the program fails.
std::string ffmpeg(const Arguments& arguments);
std::string ffprobe(const Arguments& arguments);

/// The path of a program that is built beside the tests.
std::string built_program(const std::string& name);

}  // namespace cuvio::test
