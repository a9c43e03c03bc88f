#include "h264/lookahead.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "h264/geometry.hpp"
#include "h264/references.hpp"
#include "h264/weights.hpp"

namespace cuvio::detail::h264 {
namespace {

/// The share of a picture's importance that its references inherit.
double inherited_share(const Picture& picture) {
  return 1 - (picture.cost() + 1) / (picture.source->intra_cost() + 1);
}

/// In sixteenths. It does not follow rate control, so that the lookahead never waits for that.
int typical_step(const Configuration& configuration) {
  const double qp = configuration.qp ? *configuration.qp : configuration.quality;
  return static_cast<int>(std::lround(16 * std::exp2((qp - 4) / 6)));
}

}  // namespace

Lookahead::Lookahead(const Configuration& configuration, const Common& common, BufferPool& pool, Queue& queue)
    : configuration_(configuration),
      common_(common),
      queue_(queue),
      analysis_(common, pool, queue),
      planner_(configuration, analysis_) {}

void Lookahead::add(const Frame& frame, double seconds, const Rates& rates) {
  SharedSource source = analysis_.take_in(frame);
  source->number = received_++;
  source->seconds = seconds;
  source->rates = rates;
  source->is_key = frame.key_frame;
  frames_.push_back(source);
  planner_.add(source);

  // As FrameTimes has it, the first pictures are decoded at the spacing of the first frames.
  const int delay = reorder_delay(common_.parameters);
  intervals_.push_back(source->number == 0 ? 0 : seconds);
  if (delay > 0 && source->number == delay) {
    for (int number = 1; number <= delay; ++number) intervals_.push_back(this->frame(number)->seconds);
  }
}

std::optional<Group> Lookahead::release(bool end) {
  for (std::vector<Group> groups; !(groups = planner_.plan(end)).empty(); anchors_weighed_ = false) {
    for (Group& group : groups) weigh_inner_pictures(planned_.emplace_back(std::move(group)));
  }
  if (planned_.empty()) return std::nullopt;
  if (!end && received_ - 1 - planned_.front().anchor().number < common_.parameters.lookahead)
    return std::nullopt;
  if (!std::exchange(anchors_weighed_, true)) weigh_anchors(end);

  Group group = std::move(planned_.front());
  planned_.pop_front();
  list_demands(group, end);
  for (Picture& picture : group.pictures) find_neighbours(picture);
  analysis_.launch_matches();
  released_ += std::ssize(group.pictures);
  const int kept = std::max({1, common_.parameters.filter_reach, common_.parameters.b_filter_reach,
                             reorder_delay(common_.parameters)});
  while (frames_.front()->number < released_ - kept) frames_.pop_front();
  return group;
}

/// What passes a picture's importance on to those of its references that are not released yet.
PropagateJob Lookahead::bequest(const Picture& picture) {
  const Source& source = *picture.source;
  PropagateJob job{};
  job.surveys = source.surveys;
  job.step = typical_step(configuration_);
  job.along_chain = picture.is_anchor();
  analysis_.hold(picture.source);
  if (picture.role == Role::key) return job;
  job.estimates = picture.forecast().estimates;
  job.gain = 16 + (picture.forecast().weight.scale * picture.forecast().weight.scale / 256 - 16) *
                      common_.parameters.gain_share / 256;
  if (!picture.is_anchor()) job.second_share = implicit_share(picture.reach.before, picture.reach.after);
  for (int list = 0; list < (picture.is_anchor() ? 1 : 2); ++list) {
    const int apart = list == 0 ? -picture.reach.before : picture.reach.after;
    if (source.number + apart < released_) continue;
    Source& heir = *frame(source.number + apart);
    job.vectors[list] = source.matches.at(apart).vectors[0];
    job.others[list] = heir.surveys;
  }
  return job;
}

void Lookahead::weigh_inner_pictures(const Group& group) {
  if (configuration_.qp) return;
  std::vector<PropagateJob> jobs;
  for (int layer = layers_within(static_cast<int>(group.pictures.size())); layer > 0; --layer) {
    jobs.clear();
    for (const Picture& picture : group.pictures) {
      if (picture.layer != layer) continue;
      jobs.push_back(bequest(picture));
      const double half = picture.source->importance() * inherited_share(picture) / 2;
      frame(picture.source->number - picture.reach.before)->inner_importance += half;
      frame(picture.source->number + picture.reach.after)->inner_importance += half;
    }
    queue_.launch(stages::propagate, divide_up(macroblocks(common_), 32), jobs);
  }
}

void Lookahead::weigh_anchors(bool end) {
  if (configuration_.qp) return;
  std::vector<PropagateJob> jobs;
  for (const Group& group : planned_) {
    jobs.push_back(bequest(group.pictures.front()));
    group.anchor().chain_importance = 0;
  }
  // Beyond the lookahead, the video is taken to go on as it did in the last group.
  const Picture& last = planned_.back().pictures.front();
  if (!end && last.role != Role::key) {
    const std::int64_t unseen = std::max(0, common_.parameters.foresight - common_.parameters.lookahead);
    jobs.back().unseen_anchors =
        static_cast<int>(std::min(unseen, planner_.frames_to_key()) / last.reach.before);
    for (int count = 0; count < jobs.back().unseen_anchors; ++count) {
      last.source->chain_importance = last.source->importance() * inherited_share(last);
    }
  }
  const int blocks = divide_up(macroblocks(common_), 32);
  queue_.launch(stages::start_chain, blocks, jobs);
  for (std::size_t index = planned_.size() - 1; index > 0; --index) {
    const Picture& anchor = planned_[index].pictures.front();
    if (anchor.role == Role::key) continue;
    queue_.launch(stages::propagate, blocks, {&jobs[index], 1});
    planned_[index - 1].anchor().chain_importance = anchor.source->importance() * inherited_share(anchor);
  }
}

void Lookahead::find_neighbours(Picture& picture) {
  const Parameters& parameters = common_.parameters;
  int reach = picture.is_anchor() ? parameters.filter_reach : 0;
  if (picture.layer == 1 && picture.role == Role::inner) reach = parameters.b_filter_reach;
  reach = std::min(reach, most_filter_pictures / 2);
  const std::int64_t own = picture.source->number;
  for (std::int64_t number = std::max<std::int64_t>(0, own - reach);
       number <= std::min(received_ - 1, own + reach); ++number) {
    if (number == own) continue;
    picture.neighbours.push_back(frame(number));
    analysis_.match(picture.source, frame(number));
  }
}

void Lookahead::list_demands(Group& group, bool end) {
  const auto list = [&](const Group& own) {
    for (const Picture& picture : own.pictures) {
      const Source& source = *picture.source;
      group.demands.push_back(
          {picture.role, picture.cost(), source.importance(), source.seconds, source.seconds});
    }
  };
  list(group);
  for (Demand& demand : group.demands) {
    demand.interval = intervals_.front();
    intervals_.pop_front();
  }
  group.demands.front().unseen_heirs =
      group.anchor().is_key && planned_.empty() && !end && configuration_.gop > 1;
  for (const Group& later : planned_) list(later);
  group.sees_end = end;
}

}  // namespace cuvio::detail::h264
