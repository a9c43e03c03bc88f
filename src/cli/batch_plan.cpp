#include "batch_plan.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "cuvio/error.hpp"
#include "values.hpp"

namespace cuvio::cli {
namespace {

// A cut that follows another sooner is taken for the end of a flash.
constexpr double least_scene_seconds = 0.5;

std::vector<Part> parse_parts(const std::string& text) {
  std::vector<Part> parts;
  for (const std::string& item : split(text, ",")) {
    const std::vector<std::string> ends = split(item, "-");
    if (ends.size() != 2) reject(text, "a list of parts such as 0-5,1:30-1:42.5,10:00-");
    Part& part = parts.emplace_back(Part{parse_seconds(ends[0])});
    if (!ends[1].empty()) part.end = parse_seconds(ends[1]);
    if (part.end && *part.end <= part.start) reject(item, "a part that ends after it starts");
  }
  return parts;
}

/// Of a URL, that of its path alone: the rest may hold a password.
std::string stem_of(std::string input) {
  if (const std::size_t scheme = input.find("://"); scheme != std::string::npos) {
    input = input.substr(0, input.find_first_of("?#"));
    if (input.find('/', scheme + 3) == std::string::npos) return "";
  }
  return std::filesystem::path(input).stem();
}

[[noreturn]] void refuse_plan(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

}  // namespace

void BatchPlan::add_to(Command& command) {
  command.arguments("IN", "The videos, as files or URLs", inputs_);
  command.option("-o,--output", "FOLDER", "Where the new files go; it is made if need be",
                 [this](const std::string& text) { folder_ = text; });
  command.option("--extension", "EXT", "Of the new files, which chooses their container: mp4 by default",
                 [this](const std::string& text) {
                   extension_ = text.substr(text.starts_with('.') ? 1 : 0);
                   if (extension_->empty() || extension_->find('/') != std::string::npos)
                     reject(text, "an extension such as mkv");
                 });
  command.option("--excerpts", "LIST", "Make a file of each of these parts: 0-5,1:30-1:42.5",
                 [this](const std::string& text) {
                   for (const Part& part : parse_parts(text)) excerpts_.push_back(part);
                 });
  command.option("--scenes", "SCORE", "Make a file of each scene, with cuts where a frame scores this: 0.1",
                 [this](const std::string& text) { scene_threshold_ = parse_number(text, 0.001, 1); });
}

void BatchPlan::prepare(const std::string& container) const {
  if (!container.empty() && container != "mp4" && !extension_)
    refuse_plan("--container needs --extension, or the new files would be named .mp4");
  if (folder_.empty()) refuse_plan("name the folder for the new files with -o");
  if (scene_threshold_ && !excerpts_.empty()) refuse_plan("--scenes does not go with --excerpts");
  std::map<std::string, std::size_t> owners;
  for (std::size_t number = 1; number <= inputs_.size(); ++number) {
    const std::string stem = stem_of(inputs_[number - 1]);
    if (stem.empty() || inputs_[number - 1] == "-")
      refuse_plan(fmt::format("input {} has no name to give its output", number));
    if (const auto [owner, is_new] = owners.emplace(stem, number); !is_new)
      refuse_plan(fmt::format("inputs {} and {} are both named '{}', and so their outputs would be",
                              owner->second, number, stem));
  }
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error)
    throw Error(ErrorCode::io, fmt::format("{}: cannot make the folder: {}", folder_, error.message()));
}

std::vector<Part> BatchPlan::scenes_of(const Input& input, const SceneOptions& options) const {
  const std::vector<SceneScore> frames = scene_scores(input, options);
  ReaderOptions opening{.context = Context::cpu(), .track = options.reader.track};
  const double origin =
      VideoReader(Demuxer(input, {.stop = options.stop}), opening).origin_seconds(TimeOrigin::player);
  std::vector<Part> scenes(1);
  double last_cut = frames.at(0).seconds;
  for (const SceneScore& frame : frames) {
    if (frame.score < scene_threshold_ || frame.seconds < last_cut + least_scene_seconds) continue;
    last_cut = frame.seconds;
    scenes.back().end = last_cut - origin;
    scenes.push_back({last_cut - origin});
  }
  return scenes;
}

std::vector<BatchJob> BatchPlan::jobs_for(const std::string& input, const Input& opened,
                                          const SceneOptions& options) const {
  const auto output = [&](const std::string& suffix) {
    return (std::filesystem::path(folder_) / (stem_of(input) + suffix + "." + extension_.value_or("mp4")))
        .string();
  };
  if (!cuts()) return {{input, output("")}};
  std::vector<BatchJob> jobs;
  for (const Part& part : scene_threshold_ ? scenes_of(opened, options) : excerpts_)
    jobs.push_back({input, output(fmt::format("_{:04}", jobs.size() + 1)), part});
  return jobs;
}

}  // namespace cuvio::cli
