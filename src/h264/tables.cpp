#include "h264/tables.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>

namespace cuvio::detail::h264 {
namespace {

/// The zig-zag scan runs along the diagonals, upwards on the even ones.
template <int Size>
void fill_scan(Scaling (&scaling)[Size * Size]) {
  int place = 0;
  for (int diagonal = 0; diagonal < 2 * Size - 1; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int x = diagonal % 2 == 0 ? step : diagonal - step;
      const int y = diagonal - x;
      if (x < Size && y < Size) scaling[y * Size + x].scan = static_cast<std::uint8_t>(place++);
    }
  }
}

int scale_class_8x8(int x, int y) {
  if (x % 4 == 0 && y % 4 == 0) return 0;
  if (x % 2 == 1 && y % 2 == 1) return 1;
  if (x % 4 == 2 && y % 4 == 2) return 2;
  if (x % 2 == 0 && y % 2 == 0) return 4;
  return x % 4 == 0 || y % 4 == 0 ? 3 : 5;
}

/// The forward factor undoes the standard's inverse one, and the gain of both transforms.
void fill_scaling(Tables& tables) {
  const auto set = [](Scaling& scaling, int inverse, double unit) {
    scaling.inverse = static_cast<std::uint8_t>(inverse);
    scaling.forward = static_cast<std::uint16_t>(std::lround(unit / inverse));
  };
  constexpr double gain_4[] = {4, 5};
  constexpr double gain_8[] = {8, 289.0 / 32, 5, 289.0 / 32};
  for (int rest = 0; rest < 6; ++rest) {
    fill_scan<4>(tables.scaling_4x4[rest]);
    fill_scan<8>(tables.scaling_8x8[rest]);
    for (int y = 0; y < 8; ++y) {
      for (int x = 0; x < 8; ++x) {
        set(tables.scaling_8x8[rest][y * 8 + x], standard::scale_8x8[rest][scale_class_8x8(x, y)],
            0x1p24 / (gain_8[x % 4] * gain_8[y % 4]));
        if (x >= 4 || y >= 4) continue;
        set(tables.scaling_4x4[rest][y * 4 + x], standard::scale_4x4[rest][x % 2 == y % 2 ? x % 2 : 2],
            0x1p21 / (gain_4[x % 2] * gain_4[y % 2]));
      }
    }
  }
}

/// Sections 8.3.1.2 and 8.3.2.2, on an edge that runs up the left side, through the corner and along the top.
int intra_tap(int size, int mode, int x, int y) {
  const auto top = [&](int column) { return size + 1 + column; };
  const auto left = [&](int row) { return size - 1 - row; };
  switch (mode) {
    case 0:
      return edge_taps + top(x);
    case 1:
      return edge_taps + left(y);
    case 2:
      return dc_tap;
    case 3:
      return triple_taps + top(x + y + 1);
    case 4:
      return triple_taps + size + x - y;
    case 5:
      if (2 * x < y) return triple_taps + left(y - 2 * x - 2);
      return (y % 2 == 0 ? pair_taps : triple_taps) + top(x - y / 2 - 1);
    case 6:
      if (2 * y < x) return triple_taps + top(x - 2 * y - 2);
      return x % 2 == 0 ? pair_taps + left(y - x / 2) : triple_taps + left(y - x / 2 - 1);
    case 7:
      return y % 2 == 0 ? pair_taps + top(x + y / 2) : triple_taps + top(x + y / 2 + 1);
    default:
      if (x + 2 * y > 2 * size - 3) return edge_taps + left(size - 1);
      return (x % 2 == 0 ? pair_taps : triple_taps) + left(y + x / 2 + 1);
  }
}

void fill_taps(Tables& tables) {
  for (int mode = 0; mode < intra_modes; ++mode) {
    for (int at = 0; at < 16; ++at) tables.taps_4x4[mode][at] = intra_tap(4, mode, at % 4, at / 4);
    for (int at = 0; at < 64; ++at) tables.taps_8x8[mode][at] = intra_tap(8, mode, at % 8, at / 8);
  }
}

int state_after(int state, int bin) {
  const int index = state / 2;
  const int likely = state % 2;
  if (bin == likely) return 2 * std::min(index + 1, 62) + likely;
  return 2 * standard::state_after_lps[index] + (index == 0 ? bin : likely);
}

void fill_states(Tables& tables) {
  for (int set = 0; set < 4; ++set) {
    for (int qp = 0; qp < 52; ++qp) {
      for (int context = 0; context < standard::contexts; ++context) {
        const auto [slope, offset] = standard::context_start[set][context];
        const int start = std::clamp((slope * qp >> 4) + offset, 1, 126);
        tables.first_state[set][qp][context] = start <= 63 ? 2 * (63 - start) : 2 * (start - 64) + 1;
      }
    }
  }
  for (int state = 0; state < 128; ++state) {
    for (int bins = 1; bins < 256; ++bins) {
      int next = state;
      for (int rest = bins; rest > 1; rest >>= 1) next = state_after(next, rest & 1);
      tables.next_state[state][bins] = static_cast<std::uint8_t>(next);
    }
  }
  std::memcpy(tables.lps_ranges, standard::lps_range, sizeof tables.lps_ranges);
}

/// The states stand for probabilities of the less likely bin that fall evenly from 0.5 to 0.01875.
BinCosts costs_at(int state) {
  const double unlikely = 0.5 * std::pow(0.01875 / 0.5, (state >> 1) / 63.0);
  const auto cost = [&](int bin) {
    return static_cast<std::uint8_t>(
        std::lround(-16 * std::log2(bin == state % 2 ? 1 - unlikely : unlikely)));
  };
  return {cost(0), cost(1)};
}

void fill_costs(BlockCosts& costs, int category, const BlockContexts& contexts, const std::uint8_t* states,
                const BinCosts* by_state) {
  constexpr int counts[] = {16, 15, 16, 4, 15, 64};
  const int first = counts[category] % 2;
  for (int place = 0; place < counts[category] - 1; ++place) {
    const bool large = category == luma_8x8;
    const BinCosts significant =
        by_state[states[contexts.significant + (large ? standard::significant_8x8[place] : place)]];
    const BinCosts last = by_state[states[contexts.last + (large ? standard::last_8x8[place] : place)]];
    costs.places[first + place] = {significant.zero, static_cast<std::uint8_t>(significant.one + last.zero),
                                   static_cast<std::uint8_t>(significant.one + last.one)};
  }
  for (int index = 0; index < 10; ++index) costs.level[index] = by_state[states[contexts.level + index]];
  // Its context is not known yet. This one stands for one coded neighbour.
  if (category != luma_8x8) costs.coded = by_state[states[contexts.coded + 1]];
}

std::unique_ptr<Tables> build_tables() {
  auto tables = std::make_unique<Tables>();
  fill_scaling(*tables);
  fill_taps(*tables);
  fill_states(*tables);
  std::memcpy(tables->alpha, standard::alpha, sizeof tables->alpha);
  std::memcpy(tables->beta, standard::beta, sizeof tables->beta);
  std::memcpy(tables->clipping, standard::clipping, sizeof tables->clipping);
  std::memcpy(tables->chroma_qp, standard::chroma_qp, sizeof tables->chroma_qp);
  std::memcpy(tables->significant_8x8, standard::significant_8x8, sizeof tables->significant_8x8);
  std::memcpy(tables->last_8x8, standard::last_8x8, sizeof tables->last_8x8);

  // Tables 9-34 and 9-40.
  constexpr BlockContexts contexts[] = {{85, 105, 166, 227}, {89, 120, 181, 237},  {93, 134, 195, 247},
                                        {97, 149, 210, 257}, {101, 152, 213, 266}, {0, 402, 417, 426}};
  std::ranges::copy(contexts, tables->block_contexts);
  BinCosts by_state[128];
  for (int state = 0; state < 128; ++state) by_state[state] = costs_at(state);
  for (int set = 0; set < 4; ++set) {
    for (int qp = 0; qp < 52; ++qp) {
      for (int category = 0; category < categories; ++category) {
        fill_costs(tables->costs[set][qp][category], category, contexts[category],
                   tables->first_state[set][qp], by_state);
      }
    }
  }
  return tables;
}

}  // namespace

const Tables& host_tables() {
  static const std::unique_ptr<Tables> tables = build_tables();
  return *tables;
}

}  // namespace cuvio::detail::h264
