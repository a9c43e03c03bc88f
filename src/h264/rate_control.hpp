#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "h264/group.hpp"

namespace cuvio::detail::h264 {

/// Chooses each picture's quantiser. It reads the sizes of the groups that lie a fixed number back, never
/// whichever have finished, so its choices do not depend on timing.
class RateControl {
 public:
  /// The last `unread` groups before the one that is decided do not count as known.
  RateControl(const Configuration& configuration, int unread);

  /// The QPs of the next group's pictures, in 256ths. All but the last `unread` groups must have been
  /// accepted.
  std::vector<int> decide(const Group& group);

  /// Takes the sizes of the oldest group that is not accepted yet. If they will not do, it forgets that group
  /// and all later ones, which must be decided and coded again.
  bool accept(std::span<const double> bits);

  /// Whether accept() would take them.
  bool would_accept(std::span<const double> bits) const;

  /// How many bits must be added to each picture of the group that was accepted last, to hold a constant
  /// rate.
  const std::vector<double>& padding() const { return padding_; }

 private:
  struct Attempt {
    Rates rates;
    std::vector<Demand> demands;
    std::vector<double> qps;
    double wanted_qp = 0;           ///< Before the buffer had its say.
    std::vector<double> bits = {};  ///< Empty until it is accepted.
    std::vector<double> padding = {};
  };

  /// What the decoder's buffer holds, and what has been spent beyond the average rate.
  struct Balance {
    double fullness;
    double debt = 0;

    void refill(const Rates& rates, const Demand& demand);
    void spend(const Rates& rates, const Demand& demand, double bits);
  };

  struct Underflow {
    std::size_t index;
    double excess;  ///< The picture's bits over those in the buffer.
  };

  /// Sums that fade with time.
  struct Ratio {
    double above = 0;
    double below = 0;
  };

  double offset(const Demand& demand) const;
  double complexity(const Demand& demand) const;
  double predicted(const Demand& demand, double qp) const;
  double reserve(const Rates& rates) const;
  double average_qp(const Group& group, const Balance& balance) const;
  bool buffer_holds(const Group& group, Balance balance, double qp) const;
  double wanted_qp(const Group& group, const Balance& balance) const;
  void choose(const Group& group, Attempt& attempt) const;
  std::optional<Underflow> first_underflow(const Attempt& attempt, std::span<const double> bits) const;
  bool misses_unlearnt(const Attempt& attempt, std::span<const double> bits) const;
  void learn(const Demand& demand, double qp, double bits);
  void read_oldest();

  const Configuration& configuration_;
  std::size_t unread_;
  double macroblocks_;
  std::deque<Attempt> attempts_;  // Those that have not been read: first the accepted ones.
  std::size_t accepted_ = 0;
  Balance read_;                       // After the groups that have been read,
  Balance exact_;                      // and after those that have been accepted.
  double read_qp_ = 0;                 // What the last group that has been read wanted.
  std::array<Ratio, roles> scales_{};  // Of a picture's bits at QP 0 to its complexity.
  Ratio history_;                      // Of the bits at QP 0 to the time.
  std::vector<double> least_qps_;      // Of the group that is coded again.
  std::vector<double> padding_;
  bool warned_ = false;
};

}  // namespace cuvio::detail::h264
