#pragma once

// Frames that have been taken in, and the groups that the lookahead makes of them.

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "h264/buffers.hpp"
#include "h264/configuration.hpp"

namespace cuvio::detail::h264 {

/// The motion from one frame to another, at each reduced size. The first has a vector for each macroblock.
struct Match {
  Buffer memory;
  Motion* vectors[reductions] = {};
};

/// How many frames before and after a picture its nearest references are; 0 where it has none.
struct Reach {
  int before = 0;
  int after = 0;

  bool operator<(const Reach& other) const {
    return std::tie(before, after) < std::tie(other.before, other.after);
  }
};

/// What a frame would cost with certain references.
struct Forecast {
  Buffer memory;
  Estimate* estimates = nullptr;
  double cost = 0;
  bool weighted = false;
  Weight weight;  ///< For luma.
};

struct Source {
  std::int64_t number = 0;
  double seconds = 0;  ///< Since the frame before.
  Rates rates;
  bool is_key = false;
  bool fades = false;  ///< It, or a frame that was planned with it, is predicted better with weights.

  Buffer memory;
  std::uint8_t* picture = nullptr;
  Survey* surveys = nullptr;
  bool is_surveyed = false;
  PictureSums sums{};
  std::map<int, Match> matches;  ///< By the other frame's number minus this one's.
  std::map<Reach, Forecast> forecasts;

  // The picture's importance as a whole, for rate control. Survey has that of each macroblock.
  double inner_importance = 0;
  double chain_importance = 0;

  double importance() const { return 1 + inner_importance + chain_importance; }
  double intra_cost() const { return static_cast<double>(sums.intra_cost); }
};

using SharedSource = std::shared_ptr<Source>;

/// Key frames and P pictures are the anchors.
enum class Role { key, predicted, inner, leaf };
inline constexpr int roles = 4;

struct Picture {
  SharedSource source;
  Role role;
  Reach reach = {};
  int layer = 0;                              ///< 0 for an anchor. A picture refers to lower layers only.
  std::vector<SharedSource> neighbours = {};  ///< Those that the temporal filter takes.

  bool is_anchor() const { return layer == 0; }
  const Forecast& forecast() const { return source->forecasts.at(reach); }
  double cost() const { return role == Role::key ? source->intra_cost() : forecast().cost; }

  SliceType type() const {
    if (!is_anchor()) return SliceType::b;
    return role == Role::key ? SliceType::i : SliceType::p;
  }
};

/// What rate control knows of a picture before it is coded.
struct Demand {
  Role role;
  double cost;
  double importance;
  double seconds;             ///< Its share of the video's time.
  double interval;            ///< From the decoding of the picture before.
  bool unseen_heirs = false;  ///< A key frame on which pictures build that the lookahead has not seen.
};

/// An anchor and the B pictures that are shown before it, in coding order.
struct Group {
  std::vector<Picture> pictures;
  std::vector<Demand> demands = {};  ///< Of these pictures, and then of the later ones that are planned.
  bool sees_end = false;             ///< No picture follows those.

  Source& anchor() const { return *pictures.front().source; }
};

/// The frame between two references that is coded first.
inline int middle_of(int first, int last) { return (first + last) / 2; }

/// The number of layers of B pictures between anchors that are `distance` apart.
inline int layers_within(int distance) {
  return distance < 2 ? 0 : 1 + layers_within(distance - distance / 2);
}

}  // namespace cuvio::detail::h264
