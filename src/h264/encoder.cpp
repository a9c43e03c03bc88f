#include "h264/encoder.hpp"

#include <algorithm>

#include "h264/geometry.hpp"

namespace cuvio::detail::h264 {
namespace {

Common common_for(const Context& context, const Configuration& configuration) {
  Common common = lay_out(configuration.video.width, configuration.video.height, configuration.parameters);
  common.vertical_range = 4 * std::min(level_for(configuration).vertical_range, 512);
  common.tables = tables_on(context);
  return common;
}

std::vector<double> bits_of(const std::vector<ByteVector>& units) {
  std::vector<double> bits;
  bits.reserve(units.size());
  for (const ByteVector& unit : units) bits.push_back(8.0 * static_cast<double>(unit.size()));
  return bits;
}

}  // namespace

Encoder::Encoder(const Context& context, Configuration configuration)
    : configuration_(std::move(configuration)),
      common_(common_for(context, configuration_)),
      rates_(configuration_.rates),
      most_flights_(configuration_.low_latency ? 1 : configuration_.parameters.groups_in_flight),
      pool_(context, [this] { return make_room(); }),
      references_(configuration_.parameters),
      rate_control_(configuration_, static_cast<int>(most_flights_) - 1),
      analysis_(context, common_, Priority::urgent, configuration_.stop),
      anchors_(context, common_, Priority::urgent, configuration_.stop) {
  for (std::size_t count = 0; !configuration_.low_latency && count < most_flights_; ++count) {
    sides_.emplace_back(context, common_, Priority::normal, configuration_.stop);
  }
  lookahead_.emplace(configuration_, common_, pool_, analysis_);
}

void Encoder::send(const Frame& frame, double seconds, Packets& packets) {
  lookahead_->add(frame, seconds, rates_);
  launch_ready(false, packets);
  while (configuration_.low_latency && !flights_.empty()) {
    land_oldest(packets);
    launch_ready(false, packets);
  }
}

void Encoder::poll(Packets& packets) {
  while (!flights_.empty() && flights_.front().coder.is_done()) {
    GroupCoder& coder = flights_.front().coder;
    coder.collect();
    if (coder.units().size() != coder.group().pictures.size() ||
        !rate_control_.would_accept(bits_of(coder.units())))
      return;
    land_oldest(packets);
  }
}

bool Encoder::flush_some(Packets& packets) {
  launch_ready(true, packets);
  if (!flights_.empty()) land_oldest(packets);
  launch_ready(true, packets);
  return !flights_.empty();
}

/// At the `end` it stops when there is no room, and else it makes room.
void Encoder::launch_ready(bool end, Packets& packets) {
  while (true) {
    if (waiting_.empty()) {
      std::optional<Group> group = lookahead_->release(end);
      if (!group) return;
      waiting_.push_back(std::move(*group));
    }
    if (flights_.size() == most_flights_) {
      if (end) return;
      land_oldest(packets);
    }
    const Queues queues{analysis_, anchors_, scratch_,
                        sides_.empty() ? analysis_ : sides_[launched_++ % most_flights_]};
    const std::vector<int> qps = rate_control_.decide(waiting_.front());
    flights_.push_back({references_, {configuration_, common_, pool_, queues, std::move(waiting_.front())}});
    waiting_.pop_front();
    flights_.back().coder.launch(references_, qps);
  }
}

void Encoder::land_oldest(Packets& packets) {
  GroupCoder& coder = flights_.front().coder;
  coder.collect();
  if (!rate_control_.accept(bits_of(coder.units()))) {
    references_ = flights_.front().before;
    for (; !flights_.empty(); flights_.pop_back()) {
      flights_.back().coder.collect();
      waiting_.push_front(std::move(flights_.back().coder.group()));
    }
    return;
  }
  coder.inspect();
  for (std::size_t index = 0; index < coder.units().size(); ++index) {
    const Picture& picture = coder.group().pictures[index];
    ByteVector& unit = coder.units()[index];
    if (const double padding = rate_control_.padding()[index]; padding > 0)
      append_filler(static_cast<std::size_t>(padding / 8), unit);
    Packet& packet = packets.emplace_back(unit);
    packet.pts = picture.source->number;
    packet.key_frame = picture.role == Role::key;
  }
  flights_.pop_front();
}

bool Encoder::make_room() {
  const auto running =
      std::ranges::find_if(flights_, [](const Flight& flight) { return flight.coder.is_running(); });
  if (running == flights_.end()) return false;
  running->coder.collect();
  return true;
}

}  // namespace cuvio::detail::h264
