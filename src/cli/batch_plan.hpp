#pragma once

// Which files `cuvio batch` makes from which inputs.

#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "cuvio/scenes.hpp"

namespace cuvio::cli {

/// A part of an input, in seconds.
struct Part {
  double start = 0;
  std::optional<double> end = {};
};

struct BatchJob {
  std::string input;
  std::string output;
  std::optional<Part> part = {};
};

class BatchPlan {
 public:
  void add_to(Command& command);

  const std::vector<std::string>& inputs() const noexcept { return inputs_; }
  bool cuts() const noexcept { return !excerpts_.empty() || scene_threshold_; }
  bool finds_scenes() const noexcept { return scene_threshold_.has_value(); }

  /// Throws ErrorCode::invalid_argument for options that do not go together, and for inputs whose outputs
  /// would have one name. Then it makes the folder.
  void prepare(const std::string& container) const;

  /// The times of scenes count from TimeOrigin::player.
  std::vector<BatchJob> jobs_for(const std::string& input, const Input& opened,
                                 const SceneOptions& options) const;

 private:
  std::vector<Part> scenes_of(const Input& input, const SceneOptions& options) const;

  std::vector<std::string> inputs_;
  std::string folder_;
  std::optional<std::string> extension_;
  std::vector<Part> excerpts_;
  std::optional<double> scene_threshold_;
};

}  // namespace cuvio::cli
