#include "h264/analysis.hpp"

#include <cstring>

#include "h264/geometry.hpp"
#include "h264/weights.hpp"

namespace cuvio::detail::h264 {
namespace {

int distance(const Source& from, const Source& to) { return static_cast<int>(to.number - from.number); }

}  // namespace

SharedSource Analysis::take_in(const Frame& frame) {
  auto source = std::make_shared<Source>();
  source->memory = carve(pool_, [&](Carver& carver) {
    carver.place(source->picture, source_bytes(common_));
    carver.place(source->surveys, macroblocks(common_));
  });
  hold(source);
  const FrameAccess access = frame.access(queue_.stream());
  const Plane luma = access.plane(0);
  const Plane chroma = access.plane(1);
  const ImportJob job{luma.data,
                      chroma.data,
                      static_cast<std::int64_t>(luma.pitch),
                      static_cast<std::int64_t>(chroma.pitch),
                      frame.width(),
                      frame.height(),
                      source->picture};
  queue_.launch(stages::import_frame, common_.luma.tiles + common_.chroma.tiles, {&job, 1});
  unreduced_.push_back(source.get());
  unsurveyed_.push_back(source.get());
  return source;
}

const Match& Analysis::match(const SharedSource& source, const SharedSource& other) {
  hold(source);
  hold(other);
  const int apart = distance(*source, *other);
  if (const auto known = source->matches.find(apart); known != source->matches.end()) return known->second;
  Match match;
  match.memory = carve(pool_, [&](Carver& carver) {
    for (int level = 0; level < reductions; ++level)
      carver.place(match.vectors[level], blocks_in(common_.reduced[level]));
  });
  const Weight weight = fade_between(common_, *other, *source)[0];
  for (int level = 0; level < reductions; ++level) {
    matches_[level].push_back({source->picture, other->picture,
                               level + 1 < reductions ? match.vectors[level + 1] : nullptr,
                               match.vectors[level], level, std::abs(apart) <= 2 ? 16 : 32, weight});
  }
  return source->matches[apart] = std::move(match);
}

void Analysis::request(const SharedSource& source, const SharedSource& before, const SharedSource& after,
                       bool weighted) {
  const Reach reach{distance(*before, *source), after ? distance(*source, *after) : 0};
  if (!weighted && source->forecasts.contains(reach)) return;
  Forecast forecast;
  forecast.memory =
      carve(pool_, [&](Carver& carver) { carver.place(forecast.estimates, macroblocks(common_)); });
  forecast.weighted = weighted;
  const EstimateJob job{
      .picture = source->picture,
      .surveys = source->surveys,
      .others = {before->picture, after ? after->picture : nullptr},
      .vectors = {match(source, before).vectors[0], after ? match(source, after).vectors[0] : nullptr},
      .estimates = forecast.estimates,
      .sum = nullptr,
      .second_share = after ? implicit_share(reach.before, reach.after) : 0,
      .weight = weighted ? weights_between(common_, source->sums, before->sums)[0] : Weight{}};
  forecast.weight = job.weight;
  requests_.push_back({source.get(), reach, std::move(forecast), job});
}

void Analysis::forecast(const SharedSource& source, const SharedSource& before, const SharedSource& after) {
  request(source, before, after, false);
}

void Analysis::try_weights(const SharedSource& source, const SharedSource& before) {
  const Forecast& known = source->forecasts.at({distance(*before, *source), 0});
  if (!known.weighted && cost_of_fade(common_, source->sums, before->sums) > known.cost / 4) {
    request(source, before, nullptr, true);
  }
}

void Analysis::launch_matches() {
  std::vector<ReduceJob> jobs;
  for (int level = 0; level < reductions; ++level) {
    jobs.clear();
    for (const Source* source : unreduced_) jobs.push_back({source->picture, level});
    queue_.launch(stages::reduce, common_.reduced[level].tiles, jobs);
  }
  unreduced_.clear();
  for (int level = reductions - 1; level >= 0; --level) {
    const int blocks = blocks_in(common_.reduced[level]);
    if (level == reductions - 1) {
      queue_.launch(stages::sweep, blocks, matches_[level]);
    } else {
      queue_.launch(stages::follow, divide_up(blocks, 4), matches_[level]);
    }
    matches_[level].clear();
  }
}

void Analysis::complete() {
  if (unsurveyed_.empty() && requests_.empty()) return;
  // A request's sum lies where a frame's intra cost would.
  std::vector<PictureSums> results(unsurveyed_.size() + requests_.size());
  const std::size_t bytes = results.size() * sizeof(PictureSums);
  results_ = pool_.take(round_up<std::size_t>(bytes, 4096));
  auto* next = reinterpret_cast<PictureSums*>(results_->data());
  std::vector<SurveyJob> surveys;
  surveys.reserve(unsurveyed_.size());
  for (const Source* source : unsurveyed_) surveys.push_back({source->picture, source->surveys, next++});
  std::vector<EstimateJob> estimates;
  estimates.reserve(requests_.size());
  for (const Request& request : requests_) estimates.emplace_back(request.job).sum = &next++->intra_cost;

  queue_.clear(results_->data(), bytes);
  launch_matches();
  queue_.launch(stages::survey, divide_up(macroblocks(common_), 4), surveys);
  queue_.launch(stages::estimate, divide_up(macroblocks(common_), 4), estimates);
  queue_.finish();
  queue_.download(results.data(), results_->data(), bytes);

  auto result = results.begin();
  for (Source* source : unsurveyed_) {
    source->sums = *result++;
    source->is_surveyed = true;
  }
  for (Request& request : requests_) {
    request.forecast.cost = static_cast<double>(result++->intra_cost);
    Forecast& known = request.source->forecasts[request.reach];
    if (!request.forecast.weighted || request.forecast.cost < 0.95 * known.cost)
      known = std::move(request.forecast);
  }
  unsurveyed_.clear();
  requests_.clear();
  held_.clear();
}

}  // namespace cuvio::detail::h264
