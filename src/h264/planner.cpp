#include "h264/planner.hpp"

#include <algorithm>
#include <span>

namespace cuvio::detail::h264 {
namespace {

/// The cost of predicting a frame from the one before, as a share of its intra cost.
double novelty(const Source& source) { return source.forecasts.at({1, 0}).cost / (source.intra_cost() + 1); }

bool has_weights(const SharedSource& source) { return source->forecasts.at({1, 0}).weighted; }

bool starts_scene(const Source& source, const Source& before) {
  if (novelty(source) < 0.7) return false;
  if (!before.forecasts.contains({1, 0})) return true;
  if (before.forecasts.at({1, 0}).weighted && source.intra_cost() < 3 * before.intra_cost())
    return false;  // A fade goes on.
  // Noise and fast motion predict badly all the time.
  return novelty(source) > novelty(before) + 0.2 || source.intra_cost() > 3 * before.intra_cost();
}

}  // namespace

/// Whether the unplanned frame at `index` cannot share a window with those before it.
bool Planner::ends_window(int index) const {
  if (index > configuration_.parameters.b_frames || index >= frames_to_key()) return true;
  return index < std::ssize(unplanned_) &&
         (unplanned_[index]->is_key || unplanned_[index]->rates != unplanned_[0]->rates);
}

std::vector<Group> Planner::plan(bool end) {
  if (unplanned_.empty()) return {};
  int length = 0;
  while (anchor_ && !ends_window(length) && length < std::ssize(unplanned_)) ++length;
  if (length > 0) {
    if (!end && !ends_window(length)) return {};
    window_.assign(1, anchor_);
    window_.insert(window_.end(), unplanned_.begin(), unplanned_.begin() + length);
    measure_window();
    length = first_cut() - 1;
  }

  std::vector<Group> groups;
  if (length == 0) {
    analysis_.complete();
    unplanned_.front()->is_key = true;
    key_number_ = unplanned_.front()->number;
    groups.push_back({{{unplanned_.front(), Role::key}}});
    length = 1;
  } else {
    if (length + 1 < std::ssize(window_)) {
      window_.resize(length + 1);
      measure_window();
    }
    choose_groups(0, length, groups);
  }
  window_.clear();
  anchor_ = unplanned_[length - 1];
  unplanned_.erase(unplanned_.begin(), unplanned_.begin() + length);
  return groups;
}

void Planner::measure_window() {
  const int last = static_cast<int>(window_.size()) - 1;
  ask_within(0, last);
  analysis_.complete();
  try_weights_within(0, last);
  analysis_.complete();

  // A fade misleads the search for motion, which is therefore done again with weights.
  const auto frames = std::span(window_).subspan(1);
  if (std::ranges::all_of(frames, &Source::fades) || std::ranges::none_of(frames, has_weights)) return;
  for (const SharedSource& source : frames) {
    source->fades = true;
    source->matches.clear();
    source->forecasts.clear();
  }
  measure_window();
}

/// Asks for the costs of all groups that halving the span gives.
void Planner::ask_within(int first, int last) {
  analysis_.forecast(window_[last], window_[first], nullptr);
  if (last - first < 2) return;
  const int middle = middle_of(first, last);
  analysis_.forecast(window_[middle], window_[first], window_[last]);
  ask_within(first, middle);
  ask_within(middle, last);
}

void Planner::try_weights_within(int first, int last) {
  analysis_.try_weights(window_[last], window_[first]);
  if (last - first < 2) return;
  try_weights_within(first, middle_of(first, last));
  try_weights_within(middle_of(first, last), last);
}

/// The index of the window's first frame that starts a scene, which it marks; or the window's size.
int Planner::first_cut() {
  constexpr int shortest_scene = 4;
  for (int index = 1; configuration_.scene_cuts && index < std::ssize(window_); ++index) {
    Source& source = *window_[index];
    if (source.number - key_number_ < shortest_scene || !starts_scene(source, *window_[index - 1])) continue;
    source.is_key = true;
    return index;
  }
  return static_cast<int>(window_.size());
}

double Planner::inner_cost(int first, int last) const {
  if (last - first < 2) return 0;
  const int middle = middle_of(first, last);
  return window_[middle]->forecasts.at({middle - first, last - middle}).cost + inner_cost(first, middle) +
         inner_cost(middle, last);
}

/// Appends the span as one group, or as the best groups of its halves. Returns their cost.
double Planner::choose_groups(int first, int last, std::vector<Group>& groups) const {
  const Picture anchor{window_[last], Role::predicted, {last - first, 0}};
  const double cost = anchor.cost() + inner_cost(first, last) * configuration_.parameters.b_cost_share / 256;
  if (last - first >= 2) {
    const std::size_t earlier = groups.size();
    double halves = choose_groups(first, middle_of(first, last), groups);
    halves += choose_groups(middle_of(first, last), last, groups);
    if (halves < cost) return halves;
    groups.resize(earlier);
  }
  add_b_pictures(first, last, 1, groups.emplace_back(Group{{anchor}}));
  return cost;
}

void Planner::add_b_pictures(int first, int last, int layer, Group& group) const {
  if (last - first < 2) return;
  const int middle = middle_of(first, last);
  group.pictures.push_back(
      {window_[middle], last - first > 2 ? Role::inner : Role::leaf, {middle - first, last - middle}, layer});
  add_b_pictures(first, middle, layer + 1, group);
  add_b_pictures(middle, last, layer + 1, group);
}

}  // namespace cuvio::detail::h264
