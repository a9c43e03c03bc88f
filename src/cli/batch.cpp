#include <fmt/format.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <set>

#include "batch_plan.hpp"
#include "console.hpp"
#include "cuvio/error.hpp"
#include "cuvio/transcode.hpp"
#include "encoding.hpp"
#include "excerpt_flags.hpp"
#include "interrupt.hpp"
#include "picture_flags.hpp"
#include "reading.hpp"
#include "side_by_side.hpp"
#include "values.hpp"

namespace cuvio::cli {
namespace {

struct BatchFlags {
  BatchPlan plan;
  ReadingFlags reading;
  PictureFlags picture;
  ExcerptFlags excerpt;
  WriterOptions writer{.encoder = "auto"};
  std::optional<int> jobs;
};

/// With links followed; empty if there is no such file.
std::filesystem::path real_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

class BatchRun {
 public:
  BatchRun(const BatchFlags& flags, Context context) : flags_(flags), context_(std::move(context)) {
    for (const std::string& input : flags.plan.inputs()) input_files_.insert(real_path(input));
    input_files_.erase(std::filesystem::path());
  }

  std::vector<BatchJob> jobs_for(const std::string& input) const {
    return flags_.plan.jobs_for(input, flags_.reading.network.input(input),
                                {reader_options(), interrupt_token()});
  }

  void make(const BatchJob& job) const {
    TranscodeOptions options{.reader = reader_options(), .writer = flags_.writer, .stop = interrupt_token()};
    if (options.reader.backend == Backend::hardware && options.writer.encoder == "auto")
      options.writer.encoder = "gpu";
    options.other_inputs = {flags_.picture.overlay_path()};
    if (input_files_.contains(real_path(job.output))) options.other_inputs.push_back(job.output);
    flags_.excerpt.apply_to(options);
    if (job.part) {
      options.start_seconds = job.part->start;
      options.end_seconds = job.part->end;
    }
    if (flags_.plan.finds_scenes()) options.time_origin = TimeOrigin::player;

    const TranscodeResult result = transcode(flags_.reading.network.input(job.input), job.output, options);
    const WriterStatus& written = result.outputs.at(0);
    const bool has_video = !written.encoder.name.empty();
    print_notice(fmt::format(
        "{}: {}{}{}", job.output, result.stopped ? "interrupted; it is playable and holds " : "",
        summary(result.input, has_video ? written.frames : result.input.frames, result.elapsed_seconds),
        has_video ? "; encoder " + written.encoder.name : ""));
  }

 private:
  ReaderOptions reader_options() const {
    ReaderOptions options = flags_.reading.reader;
    options.context = context_;
    return options;
  }

  const BatchFlags& flags_;
  Context context_;
  std::set<std::filesystem::path> input_files_;
};

ExitStatus run_batch(const BatchFlags& flags) {
  const auto start = std::chrono::steady_clock::now();
  TranscodeOptions common;
  flags.excerpt.apply_to(common);
  if (flags.plan.cuts() && (common.start_seconds > 0 || common.end_seconds))
    throw Error(ErrorCode::invalid_argument,
                "--excerpts and --scenes do not go with --start, --end or --duration");
  flags.plan.prepare(flags.writer.container);

  const Context context = ContextStart(flags.reading, 16).get();
  const int threads = flags.jobs.value_or(prepare_for_many_files(context));
  const BatchRun batch(flags, context);
  const std::vector<std::string>& inputs = flags.plan.inputs();
  std::vector<std::vector<BatchJob>> jobs_by_input(inputs.size());
  const int unplanned = run_side_by_side(inputs.size(), threads, [&](std::size_t input) {
    jobs_by_input[input] = batch.jobs_for(inputs[input]);
  });
  std::vector<BatchJob> jobs;
  for (const std::vector<BatchJob>& some : jobs_by_input) jobs.insert(jobs.end(), some.begin(), some.end());
  const int unmade = run_side_by_side(jobs.size(), threads, [&](std::size_t job) { batch.make(jobs[job]); });

  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  print_notice(fmt::format("{} made in {:.2f} s; {} failed", counted(std::ssize(jobs) - unmade, "file"),
                           elapsed.count(), unplanned + unmade));
  return unplanned + unmade > 0 ? failed : done;
}

}  // namespace

void add_batch(Command& program) {
  const auto flags = std::make_shared<BatchFlags>();
  Command command = program.add_command("batch", "Transcode many videos, or their parts, into a folder");
  flags->plan.add_to(command);
  command.option("--jobs", "N", "How many files to work on at once", [flags](const std::string& text) {
    flags->jobs = static_cast<int>(parse_integer(text, 1, 256));
  });
  command.flag("-y,--overwrite", "Replace files that exist", [flags] { flags->writer.overwrite = true; });
  flags->excerpt.add_to(command);
  flags->picture.add_to(command, flags->reading.reader);
  add_encoding_flags(command, flags->writer);
  flags->reading.add_to(command);
  command.on_run([flags] {
    flags->picture.complete(flags->reading.reader);
    return run_batch(*flags);
  });
}

}  // namespace cuvio::cli
