#include "h264/rate_control.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/log.hpp"
#include "h264/headers.hpp"

namespace cuvio::detail::h264 {
namespace {

constexpr double halving = 5.6;  // The rise of the QP that halves a picture's bits.
constexpr double frozen = frozen_qp / 256.0;
constexpr double highest = frozen - 1;
constexpr double first_fullness = 0.9;
constexpr double payback_seconds = 2;
constexpr double memory_seconds = 6;
constexpr double credit_seconds = 10;
constexpr double first_scales[roles] = {40, 30, 20, 12};

double share_at(double qp) { return std::exp2(-qp / halving); }

/// The lowest QP from `low` on that passes a test, which all higher ones pass too.
template <class Test>
double lowest_where(double low, Test passes) {
  if (passes(low)) return low;
  double high = highest;
  while (high - low > 1.0 / 32) {
    const double middle = (low + high) / 2;
    (passes(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace

void RateControl::Balance::refill(const Rates& rates, const Demand& demand) {
  fullness = std::min(rates.buffer, fullness + rates.max * demand.interval);
}

void RateControl::Balance::spend(const Rates& rates, const Demand& demand, double bits) {
  fullness = std::max(0.0, fullness - bits);
  debt = std::max(debt + bits - rates.average * demand.seconds, -credit_seconds * rates.average);
}

RateControl::RateControl(const Configuration& configuration, int unread)
    : configuration_(configuration),
      unread_(unread),
      macroblocks_(divide_up(configuration.video.width, 16) * divide_up(configuration.video.height, 16)),
      read_{first_fullness * configuration.rates.buffer},
      exact_(read_) {}

/// From the group's QP to a picture's.
double RateControl::offset(const Demand& demand) const {
  const Parameters& parameters = configuration_.parameters;
  const int key = demand.unseen_heirs ? parameters.blind_key_offset : parameters.key_offset;
  const int offsets[roles] = {key, 0, parameters.b_offset, parameters.b_offset + parameters.leaf_offset};
  return offsets[static_cast<int>(demand.role)] / 16.0;
}

double RateControl::complexity(const Demand& demand) const {
  const double lowering = configuration_.parameters.importance_strength / 16.0 * std::log2(demand.importance);
  return (demand.cost + 4 * macroblocks_) * share_at(offset(demand) - lowering);
}

double RateControl::predicted(const Demand& demand, double qp) const {
  const int role = static_cast<int>(demand.role);
  const Ratio& known = scales_[role];
  // A picture that is far more complex than those before says little about it.
  const double doubt = complexity(demand) / 16;
  return complexity(demand) * share_at(qp) * (known.above + doubt * first_scales[role]) /
         (known.below + doubt);
}

void RateControl::learn(const Demand& demand, double qp, double bits) {
  if (qp >= highest) return;
  Ratio& known = scales_[static_cast<int>(demand.role)];
  const double kept = demand.role == Role::key ? 0.3 : demand.role == Role::predicted ? 0.8 : 0.93;
  known = {kept * known.above + bits / share_at(qp), kept * known.below + complexity(demand)};
}

/// What is left in the buffer for errors of prediction. A small buffer has no room for much.
double RateControl::reserve(const Rates& rates) const {
  const double frames = rates.buffer / rates.max * configuration_.video.frame_rate.value();
  return rates.buffer * std::lerp(0.1, 0.25, std::clamp((frames - 1) / 8, 0.0, 1.0));
}

/// The QP that would have held the rate over the last seconds and the lookahead, and pays the debt back.
double RateControl::average_qp(const Group& group, const Balance& balance) const {
  const Rates& rates = group.anchor().rates;
  Ratio ahead;
  for (const Demand& demand : group.demands)
    ahead = {ahead.above + predicted(demand, 0), ahead.below + demand.seconds};
  Ratio all{history_.above + ahead.above, history_.below + ahead.below};
  for (const Attempt& attempt : attempts_) {
    for (const Demand& demand : attempt.demands)
      all = {all.above + predicted(demand, 0), all.below + demand.seconds};
  }
  double correction = -balance.debt / (rates.average * payback_seconds);
  if (configuration_.constant_rate) correction = (balance.fullness / rates.buffer - 0.7) * 1.2;
  // A key frame alone would be held to one frame's share.
  if (group.demands.front().unseen_heirs && history_.below == 0) all.below *= 6;
  const double usual =
      halving *
      std::log2(all.above / (all.below * rates.average * std::exp2(std::clamp(1.5 * correction, -1.5, 1.5))));
  if (!group.sees_end || configuration_.constant_rate) return usual;
  const double left = std::max(1.0, rates.average * ahead.below - balance.debt);
  return std::clamp(halving * std::log2(ahead.above / left), usual - 2, usual + 2);
}

bool RateControl::buffer_holds(const Group& group, Balance balance, double qp) const {
  const Rates& rates = group.anchor().rates;
  const double room = rates.buffer - reserve(rates);
  for (const Demand& demand : group.demands) {
    balance.refill(rates, demand);
    // One that the buffer cannot hold at all gets a QP of its own.
    balance.fullness -= std::min(predicted(demand, qp), room);
    if (balance.fullness < 0.99 * reserve(rates) && predicted(demand, qp) > rates.max * demand.interval / 4)
      return false;
  }
  return true;
}

/// The QP that the quality or the average rate asks for.
double RateControl::wanted_qp(const Group& group, const Balance& balance) const {
  const double frame_rate = std::clamp(configuration_.video.frame_rate.value(), 1.0, 100.0);
  if (group.anchor().rates.average == 0) {
    // x264 keeps grain at high qualities, for which finer quantisers are needed here.
    const double for_grain = std::clamp((23 - configuration_.quality) / 4, 0.0, 1.5);
    // As in x264, frames that are shown for less time get fewer bits.
    return configuration_.quality + configuration_.parameters.quality_offset / 16.0 - for_grain +
           2.4 * std::log2(frame_rate / 25);
  }
  const double qp = std::clamp(average_qp(group, balance), 0.0, highest);
  if (history_.below < 0.5) return qp;
  // Below its reference's QP a picture refines all of it at once, so the QP falls slowly unless bits are
  // spare.
  const double last = attempts_.empty() ? read_qp_ : attempts_.back().wanted_qp;
  const double spare_seconds = std::clamp(-balance.debt / group.anchor().rates.average, 0.0, 0.5);
  const double fall = 0.1 + 3 * static_cast<double>(group.pictures.size()) / frame_rate;
  return std::clamp(last - fall * (1 + 4 * spare_seconds), qp, qp + halving);
}

void RateControl::choose(const Group& group, Attempt& attempt) const {
  const Rates& rates = group.anchor().rates;
  Balance balance = read_;
  for (const Attempt& unread : attempts_) {
    for (std::size_t index = 0; index < unread.qps.size(); ++index) {
      balance.refill(unread.rates, unread.demands[index]);
      balance.spend(unread.rates, unread.demands[index], predicted(unread.demands[index], unread.qps[index]));
    }
  }
  double qp = attempt.wanted_qp = wanted_qp(group, balance);
  std::vector<double>& qps = attempt.qps;
  std::ranges::fill(qps, qp);
  if (rates.max == 0) return;

  qp = lowest_where(qp, [&](double trial) { return buffer_holds(group, balance, trial); });
  for (std::size_t index = 0; index < qps.size(); ++index) {
    const Demand& demand = group.demands[index];
    balance.refill(rates, demand);
    const double room = std::max(balance.fullness - reserve(rates), balance.fullness / 2);
    qps[index] = lowest_where(qp, [&](double trial) { return predicted(demand, trial) <= room; });
    if (index < least_qps_.size()) qps[index] = std::max(qps[index], least_qps_[index]);
    balance.spend(rates, demand, predicted(demand, qps[index]));
  }
}

std::vector<int> RateControl::decide(const Group& group) {
  while (attempts_.size() > unread_) read_oldest();
  const std::size_t count = group.pictures.size();
  Attempt attempt{group.anchor().rates,
                  {group.demands.begin(), group.demands.begin() + std::ssize(group.pictures)},
                  std::vector<double>(count)};
  if (!configuration_.qp) choose(group, attempt);
  attempts_.push_back(attempt);
  least_qps_.clear();

  std::vector<int> qps(count);
  for (std::size_t index = 0; index < count; ++index) {
    const Demand& demand = attempt.demands[index];
    if (configuration_.qp) {
      constexpr int offsets[roles] = {-3, 0, 1, 2};  // As x264 has them.
      qps[index] = 256 * std::clamp(*configuration_.qp + offsets[static_cast<int>(demand.role)], 0, 51);
    } else if (attempt.qps[index] >= frozen) {
      qps[index] = frozen_qp;
    } else {
      qps[index] =
          static_cast<int>(std::lround(256 * std::clamp(attempt.qps[index] + offset(demand), 0.0, highest)));
    }
  }
  return qps;
}

/// The first picture that the buffer does not hold, though it or one before it in the group could be smaller.
std::optional<RateControl::Underflow> RateControl::first_underflow(const Attempt& attempt,
                                                                   std::span<const double> bits) const {
  Balance balance = exact_;
  bool could_shrink = false;
  for (std::size_t index = 0; attempt.rates.max > 0 && index < bits.size(); ++index) {
    balance.refill(attempt.rates, attempt.demands[index]);
    could_shrink |= attempt.qps[index] < frozen;
    if (bits[index] > balance.fullness && could_shrink)
      return Underflow{index, bits[index] / (balance.fullness + 1e-3) + 1e-3};
    balance.spend(attempt.rates, attempt.demands[index], bits[index]);
  }
  return std::nullopt;
}

/// Whether it is the first group with its kind of anchor, and far from the size that was expected.
bool RateControl::misses_unlearnt(const Attempt& attempt, std::span<const double> bits) const {
  const Role role = attempt.demands.front().role;
  const auto is_alike = [&](const Attempt& other) { return other.demands.front().role == role; };
  if (attempt.rates.average == 0 || configuration_.low_latency || attempt.qps.front() >= highest ||
      scales_[static_cast<int>(role)].below > 0 ||
      std::any_of(attempts_.begin(), attempts_.begin() + static_cast<std::ptrdiff_t>(accepted_), is_alike)) {
    return false;
  }
  double expected = 0;
  double spent = 0;
  for (std::size_t index = 0; index < bits.size(); ++index) {
    const Demand& demand = attempt.demands[index];
    expected +=
        complexity(demand) * share_at(attempt.qps[index]) * first_scales[static_cast<int>(demand.role)];
    spent += bits[index];
  }
  return std::abs(std::log2(spent / expected)) > 0.3;
}

bool RateControl::would_accept(std::span<const double> bits) const {
  return !first_underflow(attempts_[accepted_], bits) && !misses_unlearnt(attempts_[accepted_], bits);
}

bool RateControl::accept(std::span<const double> bits) {
  if (!would_accept(bits)) {
    const Attempt attempt = attempts_[accepted_];
    const std::optional<Underflow> underflow = first_underflow(attempt, bits);
    attempts_.resize(accepted_);
    while (!attempts_.empty()) read_oldest();
    if (underflow) {
      // Each attempt raises the QPs up to that picture, so there is an end to them.
      least_qps_.assign(attempt.qps.begin(),
                        attempt.qps.begin() + static_cast<std::ptrdiff_t>(underflow->index) + 1);
      // Bits may fall far more steeply than usual, so a stream that is below its rate takes smaller steps.
      const bool is_behind = exact_.debt < -0.1 * attempt.rates.average;
      least_qps_.back() += std::min(halving * std::log2(underflow->excess), 30.0) * (is_behind ? 0.25 : 0.7);
      for (std::size_t index = 0; index < least_qps_.size(); ++index) {
        double& qp = least_qps_[index];
        qp = attempt.qps[index] >= highest ? frozen : std::min(qp + (qp < 51 ? 0.5 : 8), highest);
      }
    }
    for (std::size_t index = 0; index < bits.size(); ++index) {
      if (!underflow || underflow->excess > 3) learn(attempt.demands[index], attempt.qps[index], bits[index]);
    }
    return false;
  }

  Attempt& attempt = attempts_[accepted_++];
  attempt.bits.assign(bits.begin(), bits.end());
  padding_.assign(bits.size(), 0);
  for (std::size_t index = 0; index < bits.size(); ++index) {
    const Demand& demand = attempt.demands[index];
    const Rates& rates = attempt.rates;
    exact_.refill(rates, demand);
    if (rates.max > 0 && bits[index] > exact_.fullness && !std::exchange(warned_, true)) {
      log(LogLevel::warning,
          "even the smallest pictures do not fit {} bits a second with a buffer of {} bits", rates.max,
          rates.buffer);
    }
    const double overflow =
        exact_.fullness - bits[index] + std::min(rates.max * demand.seconds, rates.buffer) - rates.buffer;
    if (configuration_.constant_rate && overflow >= 8 * smallest_filler)
      padding_[index] = 8 * std::floor(overflow / 8);
    exact_.spend(rates, demand, bits[index] + padding_[index]);
  }
  attempt.padding = padding_;
  return true;
}

void RateControl::read_oldest() {
  const Attempt& attempt = attempts_.front();
  for (std::size_t index = 0; index < attempt.bits.size(); ++index) {
    const Demand& demand = attempt.demands[index];
    const double bits = attempt.bits[index];
    read_.refill(attempt.rates, demand);
    read_.spend(attempt.rates, demand, bits + attempt.padding[index]);
    learn(demand, attempt.qps[index], bits);
    const double kept =
        std::exp(-demand.seconds / (configuration_.constant_rate
                                        ? std::min(memory_seconds, attempt.rates.buffer / attempt.rates.max)
                                        : memory_seconds));
    history_ = {kept * history_.above + predicted(demand, 0), kept * history_.below + demand.seconds};
  }
  read_qp_ = attempt.wanted_qp;
  attempts_.pop_front();
  --accepted_;
}

}  // namespace cuvio::detail::h264
