#pragma once

// Finds the state of each bin's context. A context's states depend on its own bins alone, so the bins are
// sorted by context a chunk at a time, each context is walked through the chunks, and then each chunk is
// filled in.

#include "h264/kernels/binarize.hpp"

namespace cuvio::detail::h264 {

/// Calls `work` with the chunks that fall to one of the job's workers, and the number of bins in each.
template <class Work>
CUVIO_WARP_CODE void each_chunk(const EntropyJob& job, int worker, Work work) {
  const int bins = static_cast<int>(job.report->bins);
  if (!bins_fit(job, bins)) return;
  CUVIO_NO_UNROLL
  for (int chunk = worker; chunk * chunk_bins < bins; chunk += job.workers)
    work(chunk, lesser(chunk_bins, bins - chunk * chunk_bins));
}

/// Copies a chunk of 16-bit entries.
CUVIO_WARP_CODE void copy_chunk(std::uint16_t* target, const std::uint16_t* source) {
  each_lane([&](int lane) {
    CUVIO_UNROLLED
    for (int at = 8 * lane; at < chunk_bins; at += 8 * warp_lanes)
      write_at(target + at, read_at<kernels::Bytes16>(source + at));
  });
}

struct SortMemory {
  static constexpr int keys_a_lane = 15;
  alignas(16) std::uint16_t bins[chunk_bins];
  alignas(16) std::uint16_t sorted[chunk_bins];  ///< 2 * a bin's place in the chunk + its value.
  std::uint16_t ranks[chunk_bins];               ///< How many earlier bins have the same context.
  std::uint16_t starts[keys_a_lane * warp_lanes];
};

/// The lanes whose key, of 9 bits, equals the own one.
CUVIO_WARP_CODE PerLane<Word> lanes_alike(const PerLane<int>& keys) {
  PerLane<Word> alike = in_all_lanes(~Word{0});
  CUVIO_UNROLLED
  for (int bit = 0; bit < 9; ++bit) {
    const Word set = lanes_where([&](int lane) { return (keys[lane] >> bit & 1) != 0; });
    alike = per_lane([&](int lane) { return alike[lane] & ((keys[lane] >> bit & 1) != 0 ? set : ~set); });
  }
  return alike;
}

/// A stable counting sort. Bins without a context come last.
CUVIO_WARP_CODE void sort_bins(const Common& /*common*/, const EntropyJob& job, int worker) {
  CUVIO_SHARED SortMemory memory;
  each_chunk(job, worker, [&](int chunk, int count) {
    const auto key_at = [&](int at) {
      return at < count ? lesser(memory.bins[at] >> 1, bypass_context) : bypass_context;
    };
    copy_chunk(memory.bins, job.bins + chunk * chunk_bins);
    each_lane([&](int lane) {
      for (int key = 0; key < memory.keys_a_lane; ++key) memory.starts[key * warp_lanes + lane] = 0;
    });
    for (int first = 0; first < chunk_bins; first += warp_lanes) {
      const PerLane<int> keys = per_lane([&](int lane) { return key_at(first + lane); });
      const PerLane<Word> alike = lanes_alike(keys);
      const PerLane<int> ranks = per_lane([&](int lane) {
        return memory.starts[keys[lane]] + count_ones(alike[lane] & ((Word{1} << lane) - 1));
      });
      each_lane([&](int lane) {
        memory.ranks[first + lane] = static_cast<std::uint16_t>(ranks[lane]);
        if (alike[lane] >> lane == 1) memory.starts[keys[lane]] = static_cast<std::uint16_t>(ranks[lane] + 1);
      });
    }
    const PerLane<int> before = sums_before<warp_lanes>(per_lane([&](int lane) {
      int sum = 0;
      for (int key = 0; key < memory.keys_a_lane; ++key)
        sum += memory.starts[lane * memory.keys_a_lane + key];
      return sum;
    }));
    ChunkIndex& index = job.indexes[chunk];
    each_lane([&](int lane) {
      int start = before[lane];
      for (int key = lane * memory.keys_a_lane; key < (lane + 1) * memory.keys_a_lane; ++key) {
        const int size = memory.starts[key];
        memory.starts[key] = static_cast<std::uint16_t>(start);
        if (key <= bypass_context) index.starts[key] = static_cast<std::uint16_t>(start);
        start += size;
      }
    });
    each_lane([&](int lane) {
      for (int at = lane; at < chunk_bins; at += warp_lanes) {
        memory.sorted[memory.starts[key_at(at)] + memory.ranks[at]] =
            static_cast<std::uint16_t>(2 * at + (at < count ? memory.bins[at] & 1 : 0));
      }
    });
    copy_chunk(job.sorted + chunk * chunk_bins, memory.sorted);
    for (int word = 0; word < chunk_bins / 32; ++word) {
      const Word values = lanes_where([&](int lane) { return (memory.sorted[32 * word + lane] & 1) != 0; });
      once([&] { index.values[word] = values; });
    }
  });
}

/// Takes `walked_contexts` contexts through chunks, each from two states at once: lane 4b + c has state b of
/// context c. All lanes fetch, for 8 chunks at a time, so that those that walk need not wait for memory.
template <bool Records>
CUVIO_WARP_CODE void walk(const Tables& tables, const EntropyJob& job, int first_context, int first_chunk,
                          int end_chunk, Word walkers, PerLane<int>& states) {
  constexpr int batch = warp_lanes / walked_contexts;
  constexpr int kept_words = 8;
  struct Span {
    int first;
    int end;
    Word words[kept_words + 1];  ///< From the one that holds the first bin.
  };
  CUVIO_SHARED Span spans[warp_lanes];
  const auto context_of = [&](int lane) { return first_context + lane % walked_contexts; };
  for (int first = first_chunk; first < end_chunk; first += batch) {
    each_lane([&](int lane) {
      const ChunkIndex& index = job.indexes[lesser(first + lane / walked_contexts, end_chunk - 1)];
      const int start = spans[lane].first = index.starts[context_of(lane)];
      const int end = spans[lane].end = index.starts[context_of(lane) + 1];
      if (end == start) return;
      CUVIO_UNROLLED
      for (int word = 0; word <= kept_words; ++word)
        spans[lane].words[word] = index.values[lesser(start / 32 + word, chunk_bins / 32 - 1)];
    });
    each_lane([&](int lane) {
      for (int chunk = first; (walkers >> lane & 1) != 0 && chunk < lesser(first + batch, end_chunk);
           ++chunk) {
        const Span& span = spans[(chunk - first) * walked_contexts + lane % walked_contexts];
        ChunkIndex& index = job.indexes[chunk];
        if (Records) index.states[context_of(lane)] = static_cast<std::uint8_t>(states[lane]);
        for (int at = span.first; at < span.end; at += 7) {
          const int word = at / 32 - span.first / 32;
          const Word bins =
              word < kept_words
                  ? word_within(span.words[word], span.words[word + 1], at % 32)
                  : word_within(index.values[at / 32], index.values[lesser(at / 32 + 1, chunk_bins / 32 - 1)],
                                at % 32);
          const Word end = Word{1} << lesser(7, span.end - at);
          states[lane] = tables.next_state[states[lane]][end | (bins & (end - 1))];
        }
      }
    });
  }
}

/// Finds each context's state at the start of each chunk. A block for each `walked_contexts` contexts in each
/// of `walked_parts` parts of the picture.
///
/// A bin keeps the order of states, from the surest of 0 to the surest of 1. So if earlier bins take those
/// two to one state, they take every state there, and the bins before them do not matter.
CUVIO_WARP_CODE void walk_contexts(const Common& common, const EntropyJob& job, int block) {
  constexpr int surest = 2 * 62;
  const Report report = *job.report;
  if (!bins_fit(job, report.bins)) return;
  const Tables& tables = *common.tables;
  const int chunks = static_cast<int>(report.bins + chunk_bins - 1) / chunk_bins;
  const int part = greater(4, (chunks + walked_parts - 1) / walked_parts);
  const int first = block % walked_parts * part;
  const int context = block / walked_parts * walked_contexts;
  if (first >= chunks) return;

  PerLane<int> states{};
  Word unsure = (1 << 2 * walked_contexts) - 1;
  for (int reach = 2; unsure != 0; reach *= 8) {
    const int start = greater(0, first - reach);
    each_lane([&](int lane) {
      if ((unsure >> lane & 1) == 0) return;
      states[lane] = start > 0 ? surest + lane / walked_contexts
                               : tables.first_state[context_set(common.parameters, job.type)][report.slice_qp]
                                                   [context + lane % walked_contexts];
    });
    walk<false>(tables, job, context, start, first, unsure, states);
    const PerLane<int> others = exchanged(states, walked_contexts);
    unsure &= lanes_where([&](int lane) { return states[lane] != others[lane]; });
  }
  walk<true>(tables, job, context, first, lesser(first + part, chunks), (1 << walked_contexts) - 1, states);
}

/// Replaces each bin that has a context by 2 * pStateIdx + whether it is the less likely one.
CUVIO_WARP_CODE void resolve_bins(const Common& common, const EntropyJob& job, int worker) {
  struct Memory {
    alignas(16) std::uint16_t bins[chunk_bins];
    alignas(16) std::uint16_t sorted[chunk_bins];
    std::uint8_t next_state[128][2];
  };
  CUVIO_SHARED Memory memory;
  each_lane([&](int lane) {
    for (int at = lane; at < 256; at += warp_lanes)
      memory.next_state[at / 2][at % 2] = common.tables->next_state[at / 2][2 + at % 2];
  });
  each_chunk(job, worker, [&](int chunk, int) {
    const ChunkIndex& index = job.indexes[chunk];
    copy_chunk(memory.bins, job.bins + chunk * chunk_bins);
    copy_chunk(memory.sorted, job.sorted + chunk * chunk_bins);
    each_lane([&](int lane) {
      for (int context = lane; context < standard::contexts; context += warp_lanes) {
        int state = index.states[context];
        for (int at = index.starts[context], end = index.starts[context + 1]; at < end; ++at) {
          const int entry = memory.sorted[at];
          memory.bins[entry >> 1] = static_cast<std::uint16_t>(state ^ (entry & 1));
          state = memory.next_state[state][entry & 1];
        }
      }
    });
    copy_chunk(job.bins + chunk * chunk_bins, memory.bins);
  });
}

}  // namespace cuvio::detail::h264
