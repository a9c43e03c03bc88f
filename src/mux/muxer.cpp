#include "cuvio/muxer.hpp"

#include <filesystem>

#include "base/fail.hpp"
#include "base/url.hpp"
#include "io/callback_output.hpp"
#include "mux/file.hpp"
#include "mux/hls/hls.hpp"
#include "mux/network.hpp"
#include "mux/numbered_files.hpp"

namespace cuvio {

using namespace detail;

namespace {

std::unique_ptr<Container> open_container(const Output& output, const MuxerOptions& options) {
  const std::string& path = output.path();
  std::error_code ignored;
  if (!scheme_of(path).empty() && !std::filesystem::exists(path.substr(0, path.find('/')), ignored))
    fail(ErrorCode::invalid_argument, "it is taken for a file's name; only Output::to_url() sends to a URL");
  const bool hls = is_hls(path, options);
  if ((hls || options.numbered_files) && !OutputAccess::is_path(output)) {
    fail(ErrorCode::invalid_argument, "{}",
         hls ? "HLS is several files, and needs a path" : "numbered files need a path");
  }
  if (hls) return std::move(open_hls(path, options, 1).front());
  if (options.numbered_files) return open_numbered_files(path, options);
  if (!OutputAccess::url(output).empty()) return open_network_container(output, options);
  return open_file_container(output.name(), output, options);
}

}  // namespace

Muxer::Muxer(const std::string& path, const MuxerOptions& options) : Muxer(Output(path), options) {}

Muxer::Muxer(const Output& output, const MuxerOptions& options) {
  MuxerOptions settled = options;
  settled.container = container_for(output, options.container);
  container_ = naming(output.name(), [&] { return open_container(output, settled); });
}

Muxer::Muxer(std::unique_ptr<Container> container) noexcept : container_(std::move(container)) {}

Muxer::~Muxer() = default;
Muxer::Muxer(Muxer&& other) noexcept = default;
Muxer& Muxer::operator=(Muxer&& other) noexcept = default;

const std::string& Muxer::name() const noexcept { return container_->name(); }
std::string Muxer::container() const { return container_->format_name(); }
bool Muxer::holds(const Track& track) const { return container_->holds(track); }
bool Muxer::wants_extradata() const { return container_->wants_extradata(); }

int Muxer::add_track(const Track& track) {
  return naming(name(), [&] { return container_->add_track(track); });
}

void Muxer::write(const Packet& packet) {
  naming(name(), [&] { container_->write(packet); });
}

void Muxer::flush() {
  naming(name(), [&] { container_->flush(); });
}

std::int64_t Muxer::dropped_frames() const noexcept { return container_->dropped_frames(); }

void Muxer::finish() {
  naming(name(), [&] { container_->finish(); });
}

void Muxer::stop() noexcept { container_->stop(); }

}  // namespace cuvio
