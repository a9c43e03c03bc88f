#pragma once

// The arithmetic coder (section 9.3.4), on many runs of bins at once and with the same bytes as one coder.
//
// After a less likely bin the range has one of four values, by the quarter that it was in. So a run that
// starts after such a bin is measured for all four, and the runs' effects are chained. Each run then knows
// its range and its place in the stream. The code is the sum of what the runs add to `low`, and a last stage
// carries it.

#include "h264/kernels/contexts.hpp"

namespace cuvio::detail::h264 {

inline constexpr int full_range = 510;

CUVIO_WARP_CODE bool is_unlikely(int bin) { return bin < 128 && bin % 2 == 1; }
CUVIO_WARP_CODE int quarter_of(int range) { return range >> 6 & 3; }
CUVIO_WARP_CODE int renormalization(int range) { return 9 - bit_length(range); }

struct LpsRanges {
  Word at[64];

  CUVIO_WARP_CODE void load(const Tables& tables) {
    each_lane([&](int lane) {
      for (int state = lane; state < 64; state += warp_lanes) at[state] = tables.lps_ranges[state];
    });
  }
  CUVIO_WARP_CODE int of(int bin, int quarter) const { return pixel_of(at[bin >> 1], quarter); }
};

/// A run starts after the first less likely bin of its `run_bins`, and ends with the next run's.
class Run {
 public:
  CUVIO_WARP_CODE Run(const EntropyJob& job, int number)
      : bins_(job.bins), count_(static_cast<int>(job.report->bins)), next_((number + 1) * run_bins) {
    if (number == 0) return;
    first_ = number * run_bins;
    while (first_ < lesser(next_, count_) && !is_unlikely(bins_[first_])) ++first_;
    empty_ = first_ >= lesser(next_, count_);
    ++first_;
  }

  CUVIO_WARP_CODE bool empty() const { return empty_; }

  CUVIO_WARP_CODE int first_range(const LpsRanges& ranges, int quarter) const {
    if (first_ == 0) return full_range;
    const int range = ranges.of(bins_[first_ - 1], quarter);
    return range << renormalization(range);
  }

  template <class Work>
  CUVIO_WARP_CODE void each_bin(Work work) const {
    // Each load fetches four bins, while the four before are coded.
    auto coming = read_at<std::uint64_t>(bins_ + (first_ & ~3));
    std::uint64_t held = 0;
    CUVIO_NO_UNROLL
    for (int at = first_; at < count_; ++at) {
      if (at % 4 == 0 || at == first_) {
        held = coming >> at % 4 * 16;
        coming = read_at<std::uint64_t>(bins_ + (at & ~3) + 4);
      }
      const int bin = static_cast<int>(held & 0xffff);
      held >>= 16;
      work(bin);
      if (at >= next_ && is_unlikely(bin)) return;
    }
  }

 private:
  const std::uint16_t* bins_;
  int count_;
  int next_;
  int first_ = 0;
  bool empty_ = false;
};

/// Codes one bin. `Sink` adds to `low`, shifts it, and ends the code before raw samples and at the slice's
/// end.
template <class Sink>
CUVIO_WARP_CODE void code_bin(const LpsRanges& ranges, int bin, int& range, Sink& sink) {
  if (bin < 128 || bin == 2 * terminate_context) {
    const int narrow = bin < 128 ? ranges.of(bin, quarter_of(range)) : 2;
    if (bin % 2 == 1) sink.take_unlikely(range, narrow);
    range = bin % 2 == 1 ? narrow : range - narrow;
    const int shift = renormalization(range);
    range <<= shift;
    sink.shift(shift);
  } else if (bin >= raw_byte) {
    sink.add(2 * (bin - raw_byte));
    sink.shift(8);
  } else if (bin / 2 == bypass_context) {
    sink.shift(1);
    sink.add(bin % 2 * range);
  } else {
    sink.add(range - 2);
    sink.finish();
    range = full_range;
  }
}

CUVIO_WARP_CODE Word aligned(Word bits) { return (bits + 7) & ~Word{7}; }

/// Counts bits, without knowing where in a byte they start.
struct Measure {
  Word bits = 0;
  int first_alignment = -1;
  int quarter = 0;

  CUVIO_WARP_CODE void add(int) {}
  CUVIO_WARP_CODE void take_unlikely(int range, int) { quarter = quarter_of(range); }
  CUVIO_WARP_CODE void shift(int count) { bits += count; }

  CUVIO_WARP_CODE void finish() {
    bits += 9;
    align();
  }

  CUVIO_WARP_CODE void align() {
    const bool first = first_alignment < 0;
    if (first) first_alignment = static_cast<int>(bits);
    bits = first ? 0 : aligned(bits);
  }

  CUVIO_WARP_CODE void append(RunEffect effect) {
    bits += effect.bits_and_quarter / 4;
    quarter = static_cast<int>(effect.bits_and_quarter % 4);
    if (effect.aligned_bits < 0) return;
    align();
    bits += effect.aligned_bits;
  }

  CUVIO_WARP_CODE RunEffect effect() const {
    if (first_alignment < 0) return {4 * bits + quarter, -1};
    return {static_cast<Word>(4 * first_alignment + quarter), static_cast<int>(bits)};
  }
};

/// The code in digits of 16 bits, each in a word that has room for carries.
CUVIO_WARP_CODE Word* digits_of(const EntropyJob& job) { return reinterpret_cast<Word*>(job.sorted); }

/// A chunk's runs in shared memory.
struct ChunkEffects {
  RunEffect at[chunk_runs][4];

  CUVIO_WARP_CODE void load(const RunEffect* effects, int count = chunk_runs) {
    each_lane([&](int lane) {
      for (int index = lane; index < 4 * count; index += warp_lanes)
        at[index / 4][index % 4] = effects[index];
    });
  }
};

CUVIO_WARP_CODE void measure_runs(const Common& common, const EntropyJob& job, int worker) {
  CUVIO_SHARED LpsRanges ranges;
  CUVIO_SHARED ChunkEffects effects;
  ranges.load(*common.tables);
  each_chunk(job, worker, [&](int chunk, int count) {
    each_lane([&](int lane) {
      // No bin makes more than a byte on average, but for the last few.
      const int cleared = (chunk * chunk_bins + count == static_cast<int>(job.report->bins) ? count / 2 + 16
                                                                                            : chunk_bins / 2);
      for (int digit = lane; digit < cleared; digit += warp_lanes)
        digits_of(job)[chunk * (chunk_bins / 2) + digit] = 0;

      const int number = chunk * chunk_runs + lane;
      const Run run(job, number);
      Measure measures[4];
      int own_ranges[4];
      CUVIO_UNROLLED
      for (int quarter = 0; quarter < 4; ++quarter) {
        measures[quarter].quarter = quarter;
        own_ranges[quarter] = run.empty() ? 0 : run.first_range(ranges, quarter);
      }
      if (!run.empty()) {
        run.each_bin([&](int bin) {
          CUVIO_UNROLLED
          for (int quarter = 0; quarter < 4; ++quarter)
            code_bin(ranges, bin, own_ranges[quarter], measures[quarter]);
        });
      }
      CUVIO_UNROLLED
      for (int quarter = 0; quarter < 4; ++quarter)
        job.effects[4 * number + quarter] = effects.at[lane][quarter] = measures[quarter].effect();
    });
    each_lane([&](int lane) {
      if (lane >= 4) return;
      Measure measure;
      measure.quarter = lane;
      for (const auto& run : effects.at) measure.append(run[measure.quarter]);
      job.chunk_effects[4 * chunk + lane] = measure.effect();
    });
  });
}

/// Where a stream is after a run, given where it was: 4 * bits + quarter.
CUVIO_WARP_CODE Word advanced(Word start, const RunEffect* effects) {
  const RunEffect effect = effects[start % 4];
  const Word bits = start / 4 + effect.bits_and_quarter / 4;
  return 4 * (effect.aligned_bits < 0 ? bits : aligned(bits) + effect.aligned_bits) +
         effect.bits_and_quarter % 4;
}

/// Finds where each chunk starts. One block.
CUVIO_WARP_CODE void place_chunks(const Common& /*common*/, const EntropyJob& job, int /*block*/) {
  CUVIO_SHARED ChunkEffects effects;
  const Word bins = job.report->bins;
  if (!bins_fit(job, bins)) return;
  const int chunks = static_cast<int>(bins + chunk_bins - 1) / chunk_bins;
  Word place = 0;
  for (int first = 0; first < chunks; first += chunk_runs) {
    const int count = lesser(chunk_runs, chunks - first);
    effects.load(job.chunk_effects + 4 * first, count);
    PerLane<Word> starts{};
    for (int at = 0; at < count; ++at) {
      starts = per_lane([&](int lane) { return lane == at ? place : starts[lane]; });
      place = advanced(place, effects.at[at]);
    }
    each_lane([&](int lane) {
      if (lane < count) job.starts[first + lane] = starts[lane];
    });
  }
  once([&] { job.report->bytes = place / 32; });
}

/// Adds a run's part of `low` to the digits.
class Emitter {
 public:
  CUVIO_WARP_CODE Emitter(Word* digits, Word bits) : digits_(digits), bits_(bits) {}

  CUVIO_WARP_CODE void add(int value) { low_ += value; }
  CUVIO_WARP_CODE void take_unlikely(int range, int narrow) { low_ += range - narrow; }

  /// `low` is put away only after a shift, so that finish() sees its true last bit.
  CUVIO_WARP_CODE void shift(int count) {
    low_ <<= count;
    bits_ += count;
    if (count > 0 && low_ >> 30 != 0) put_away();
  }

  /// The code ends with the last bit of `low`, set to 1.
  CUVIO_WARP_CODE void finish() {
    low_ |= 1;
    put_away();
    bits_ = aligned(bits_ + 9);
  }

  CUVIO_WARP_CODE void put_away() {
    const Word end = bits_ + 9;
    Word* digit = digits_ + (end + 15) / 16;
    for (low_ <<= (16 - end % 16) % 16; low_ != 0; low_ >>= 16)
      add_atomically(--digit, static_cast<Word>(low_ & 0xffff));
  }

 private:
  Word* digits_;
  Word bits_;
  std::uint64_t low_ = 0;
};

CUVIO_WARP_CODE void code_runs(const Common& common, const EntropyJob& job, int worker) {
  CUVIO_SHARED LpsRanges ranges;
  CUVIO_SHARED ChunkEffects effects;
  ranges.load(*common.tables);
  each_chunk(job, worker, [&](int chunk, int) {
    effects.load(job.effects + 4 * chunk * chunk_runs);
    each_lane([&](int lane) {
      const Run run(job, chunk * chunk_runs + lane);
      if (run.empty()) return;
      Word start = job.starts[chunk];
      for (int at = 0; at < lane; ++at) start = advanced(start, effects.at[at]);
      Emitter emitter(digits_of(job), start / 4);
      int range = run.first_range(ranges, static_cast<int>(start % 4));
      run.each_bin([&](int bin) { code_bin(ranges, bin, range, emitter); });
      emitter.put_away();
    });
  });
}

/// Leaves the bytes where the bins were.
CUVIO_WARP_CODE void carry_digits(const Common& /*common*/, const EntropyJob& job, int worker) {
  const Word* const digits = digits_of(job);
  const int count = static_cast<int>(job.report->bytes + 1) / 2;
  each_lane([&](int lane) {
    for (int at = worker * warp_lanes + lane; at < count; at += job.workers * warp_lanes) {
      // The digits on the right are summed with the least and the greatest carry from beyond, until they
      // agree.
      Word least = 0;
      Word most = 1;
      for (int reach = 2; least != most; reach *= 2) {
        least = 0;
        most = at + reach + 1 < count ? 255 : 0;
        for (int other = lesser(at + reach, count - 1); other > at; --other) {
          least = (digits[other] + least) >> 16;
          most = (digits[other] + most) >> 16;
        }
      }
      const Word digit = digits[at] + least;
      job.bins[at] = static_cast<std::uint16_t>((digit >> 8 & 255) | (digit & 255) << 8);
    }
  });
}

}  // namespace cuvio::detail::h264
