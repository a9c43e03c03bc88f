#include "h264/group_coder.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/fail.hpp"
#include "context/spare_handles.hpp"
#include "h264/geometry.hpp"
#include "h264/weights.hpp"

namespace cuvio::detail::h264 {
namespace {

/// Room for the bins of most pictures. One with more is binarised again.
std::size_t usual_bins(const Common& common, const PictureJob& job) {
  const std::size_t each = job.type == SliceType::i ? 512 : job.type == SliceType::p ? 256 : 64;
  return each * macroblocks(common) * (job.qp < 20 * 256 ? 4 : 1);
}

}  // namespace

GroupCoder::GroupCoder(const Configuration& configuration, const Common& common, BufferPool& pool,
                       const Queues& queues, Group group)
    : configuration_(configuration),
      common_(common),
      pool_(pool),
      queues_(queues),
      group_(std::move(group)),
      finished_(SpareHandles::event(queues.own.context())) {}

void GroupCoder::launch(References& references, std::span<const int> qps) {
  reports_ = pool_.take(round_up<std::size_t>(qps.size() * sizeof(Report), 4096));
  works_.reserve(qps.size());
  for (const Picture& picture : group_.pictures) {
    const std::size_t index = works_.size();
    Work& work = works_.emplace_back(Work{references.add(picture)});
    work.entropy.report = reinterpret_cast<Report*>(reports_->data()) + index;
    prepare(picture, qps[index], work);
  }

  launch_filters();
  // A key frame need not wait for the anchor before it.
  const bool is_key = group_.anchor().is_key;
  Queue& first = is_key ? queues_.own : queues_.anchors;
  first.follow(queues_.analysis);
  launch_layer(0, first);
  queues_.anchors.follow(first);
  // An anchor's bits need not wait for its deblocking.
  if (layers() == 0 && !is_key) queues_.own.follow(queues_.anchors);
  launch_references(0, queues_.anchors);
  for (int layer = 1; layer <= layers(); ++layer) {
    if (layer == 1) queues_.own.follow(queues_.anchors);
    launch_layer(layer, queues_.own);
    launch_references(layer, queues_.own);
  }
  std::vector<EntropyJob> jobs;
  jobs.reserve(works_.size());
  for (const Work& work : works_) jobs.push_back(work.entropy);
  launch_entropy(jobs, queues_.own);
  if (layers() == 0) queues_.own.follow(queues_.anchors);
  finished_.record(queues_.own.stream());
  running_ = true;
}

void GroupCoder::prepare(const Picture& picture, int qp, Work& work) {
  const std::size_t count = macroblocks(common_);
  Reconstruction& result = *work.slice.own.reconstruction;
  result.memory = carve(pool_, [&](Carver& carver) {
    carver.place(result.picture,
                 picture.role == Role::leaf ? plain_bytes(common_) : reference_bytes(common_));
    carver.place(result.motion, 8 * count);
  });
  PictureJob& job = work.job;
  work.memory = carve(pool_, [&](Carver& carver) {
    carver.place(job.targets, count);
    carver.place(job.wholes, 2 * count);
    carver.place(work.spare_motion, 8 * count);
    carver.place(job.candidates, count);
    carver.place(job.macroblocks, count);
    carver.place(job.levels, count);
    carver.place(job.syntax, count);
    carver.place(job.row_states, common_.rows);
    carver.place(job.progress, 1);
  });
  job.source = picture.source->picture;
  job.picture = result.picture;
  job.motion = result.motion;
  job.surveys = picture.source->surveys;
  job.type = picture.type();
  job.qp = qp;
  job.uniform = configuration_.qp || qp >= frozen_qp;
  const int tile = picture.is_anchor() ? common_.parameters.tile : common_.parameters.b_tile;
  job.tile_columns =
      static_cast<std::int16_t>(divide_up(common_.columns, divide_up(common_.columns, 2 * tile)));
  job.tile_rows = static_cast<std::int16_t>(divide_up(common_.rows, divide_up(common_.rows, tile)));
  link_references(picture, work);
  if (!picture.neighbours.empty()) prepare_filter(picture, work);
  prepare_entropy(work, usual_bins(common_, job));
}

void GroupCoder::link_references(const Picture& picture, Work& work) const {
  PictureJob& job = work.job;
  const Source& source = *picture.source;
  job.fades = source.fades;
  job.weighted = picture.role == Role::predicted && picture.forecast().weighted;
  for (int list = 0; list < 2; ++list) {
    for (const StoredPicture& stored : work.slice.lists[list]) {
      const int apart = static_cast<int>(stored.number - source.number);
      if (job.counts[list] == 0) job.hints[list] = source.matches.at(apart).vectors[0];
      Reference& reference = job.references[list][job.counts[list]++];
      reference.picture = stored.reconstruction->picture;
      reference.distance = static_cast<std::int16_t>(std::abs(apart));
      if (job.weighted)
        std::ranges::copy(weights_between(common_, source.sums, stored.sums), reference.weights);
    }
  }
  if (picture.is_anchor()) return;
  job.colocated = work.slice.lists[1].front().reconstruction->motion;
  for (int first = 0; first < job.counts[0]; ++first) {
    for (int second = 0; second < job.counts[1]; ++second) {
      job.second_shares[first][second] = static_cast<std::uint8_t>(
          implicit_share(job.references[0][first].distance, job.references[1][second].distance));
    }
  }
}

void GroupCoder::prepare_filter(const Picture& picture, Work& work) {
  work.filter_memory = pool_.take(plain_bytes(common_));
  FilterJob& job = work.filter;
  job.picture = picture.source->picture;
  work.job.source = job.filtered = work.filter_memory->data();
  job.qp = std::min(work.job.qp, 51 * 256);
  for (const SharedSource& other : picture.neighbours) {
    const std::size_t index =
        std::ranges::find(neighbours_, other->picture, &InterpolateJob::source) - neighbours_.begin();
    if (index == queues_.scratch.size()) queues_.scratch.push_back(pool_.take(reference_bytes(common_)));
    if (index == neighbours_.size()) neighbours_.push_back({other->picture, queues_.scratch[index]->data()});
    std::ranges::copy(fade_between(common_, *picture.source, *other), job.weights[job.count]);
    job.others[job.count] = neighbours_[index].reference;
    job.vectors[job.count++] =
        picture.source->matches.at(static_cast<int>(other->number - picture.source->number)).vectors[0];
  }
}

void GroupCoder::prepare_entropy(Work& work, std::size_t bins) {
  const std::size_t chunks = divide_up<std::size_t>(bins, chunk_bins) + 1;
  const std::size_t count = macroblocks(common_);
  EntropyJob& job = work.entropy;
  work.entropy_memory = carve(pool_, [&](Carver& carver) {
    carver.place(job.bins, chunks * chunk_bins);
    carver.place(job.counts, count + divide_up<std::size_t>(count, 32));
    carver.place(job.sorted, chunks * chunk_bins);
    carver.place(job.indexes, chunks);
    carver.place(job.effects, 4 * chunks * chunk_runs);
    carver.place(job.chunk_effects, 4 * chunks);
    carver.place(job.starts, chunks);
  });
  job.capacity = static_cast<std::uint32_t>(chunks * chunk_bins);
  job.workers = std::clamp(macroblocks(common_) / 16, 1, 1024);
  job.source = work.job.source;
  job.motion = work.job.motion;
  job.macroblocks = work.job.macroblocks;
  job.levels = work.job.levels;
  job.syntax = work.job.syntax;
  job.row_states = work.job.row_states;
  job.progress = work.job.progress;
  std::ranges::copy(work.job.counts, job.reference_counts);
  job.type = work.job.type;
}

void GroupCoder::launch_filters() {
  queues_.analysis.launch(stages::interpolate, common_.luma.tiles + common_.chroma.tiles, neighbours_);
  std::vector<FilterJob> jobs;
  for (const Work& work : works_) {
    if (work.filter.count > 0) jobs.push_back(work.filter);
  }
  queues_.analysis.launch(stages::filter, macroblocks(common_), jobs);
}

void GroupCoder::launch_layer(int layer, Queue& queue) {
  std::vector<Work*> works;
  std::vector<PictureJob> jobs;
  for (std::size_t index = 0; index < works_.size(); ++index) {
    if (group_.pictures[index].layer == layer) jobs.push_back(works.emplace_back(&works_[index])->job);
  }
  const bool is_key = jobs.front().type == SliceType::i;
  queue.launch(stages::set_targets, common_.rows, jobs);
  if (!is_key) {
    launch_motion(layer, jobs, works, queue);
    queue.launch(stages::code_inter, macroblocks(common_), jobs);
  }
  queue.launch(stages::code_intra,
               divide_up(common_.columns, common_.parameters.intra_stretch) * common_.rows, jobs);
  queue.launch(stages::describe, macroblocks(common_), jobs);
}

/// The passes write to two fields in turn, and the last one to the picture's own.
void GroupCoder::launch_motion(int layer, std::vector<PictureJob>& jobs, std::span<Work* const> works,
                               Queue& queue) const {
  const Parameters& parameters = common_.parameters;
  const bool is_b = jobs.front().type == SliceType::b;
  int last = parameters.passes - 1;
  if (is_b) last = (layer == layers() ? parameters.leaf_passes : parameters.b_passes) - 1;
  for (int pass = 0; pass <= last; ++pass) {
    const bool settles = pass == last || (parameters.exact_passes & (is_b ? 2 : 1)) != 0;
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      PictureJob& job = jobs[index];
      job.guess = pass == 0 ? nullptr : job.motion;
      job.motion = (last - pass) % 2 == 0 ? works[index]->job.motion : works[index]->spare_motion;
      job.pass = static_cast<std::uint8_t>(pass);
      job.settles = settles;
    }
    queue.launch(stages::search, macroblocks(common_), jobs);
    if (pass == last) queue.launch(stages::estimate_intra, macroblocks(common_), jobs);
    if (settles)
      queue.launch(stages::choose, common_.rows * divide_up<int>(common_.columns, jobs.front().tile_columns),
                   jobs);
  }
}

void GroupCoder::launch_references(int layer, Queue& queue) {
  std::vector<PictureJob> jobs;
  std::vector<InterpolateJob> planes;
  for (std::size_t index = 0; index < works_.size(); ++index) {
    const Picture& picture = group_.pictures[index];
    const PictureJob& job = works_[index].job;
    if (picture.layer != layer) continue;
    if (picture.role != Role::leaf || configuration_.inspect) jobs.push_back(job);
    if (picture.role != Role::leaf) planes.push_back({job.picture, job.picture});
  }
  queue.launch(stages::deblock, common_.rows, jobs);
  queue.launch(stages::interpolate, common_.luma.tiles + common_.chroma.tiles, planes);
}

void GroupCoder::launch_entropy(std::span<const EntropyJob> jobs, Queue& queue) const {
  const int workers = jobs.front().workers;
  queue.launch(stages::count_bins, divide_up(macroblocks(common_), 32), jobs);
  queue.launch(stages::write_bins, divide_up(macroblocks(common_), 32), jobs);
  queue.launch(stages::sort_bins, workers, jobs);
  queue.launch(stages::walk_contexts, standard::contexts / walked_contexts * walked_parts, jobs);
  queue.launch(stages::resolve_bins, workers, jobs);
  queue.launch(stages::measure_runs, workers, jobs);
  queue.launch(stages::place_chunks, 1, jobs);
  queue.launch(stages::code_runs, workers, jobs);
  queue.launch(stages::carry_digits, workers, jobs);
}

CodedSlice GroupCoder::fetch(Work& work, Report report) {
  Queue& queue = queues_.own;
  if (report.bins + chunk_bins > work.entropy.capacity) {
    work.entropy_memory.reset();
    prepare_entropy(work, std::bit_ceil(report.bins));
    launch_entropy({&work.entropy, 1}, queue);
    queue.finish();
    queue.download(&report, work.entropy.report, sizeof(Report));
  }
  if (report.stalled != 0) fail(ErrorCode::cuda, "the encoder's kernels gave up waiting for each other");
  if (report.bytes == 0 || report.bytes > 2 * work.entropy.capacity)
    fail(ErrorCode::cuda, "the encoder's kernels did not run");
  CodedSlice coded{report, ByteVector(report.bytes)};
  queue.download(coded.data.data(), work.entropy.bins, report.bytes);
  return coded;
}

void GroupCoder::collect() {
  if (!std::exchange(running_, false)) return;
  finished_.synchronize();
  std::vector<Report> reports(works_.size());
  queues_.own.download(reports.data(), reports_->data(), reports.size() * sizeof(Report));
  for (std::size_t index = 0; index < works_.size(); ++index) {
    Work& work = works_[index];
    units_.push_back(access_unit(configuration_, group_.pictures[index], work.slice, work.job,
                                 fetch(work, reports[index])));
    work = {configuration_.inspect ? work.slice : Slice{}};
  }
}

void GroupCoder::inspect() const {
  for (std::size_t index = 0; configuration_.inspect && index < works_.size(); ++index) {
    const Source& source = *group_.pictures[index].source;
    configuration_.inspect(
        {source.number, common_, source.picture, works_[index].slice.own.reconstruction->picture});
  }
}

}  // namespace cuvio::detail::h264
