#include "cuvio/muxer.hpp"

#include "base/fail.hpp"
#include "io/callback_output.hpp"
#include "mux/file.hpp"
#include "mux/hls/hls.hpp"

namespace cuvio {

using namespace detail;

Muxer::Muxer(const std::string& path, const MuxerOptions& options) : Muxer(Output(path), options) {}

Muxer::Muxer(const Output& output, const MuxerOptions& options) {
  MuxerOptions settled = options;
  settled.container = container_for(output, options.container);
  container_ = naming(output.name(), [&] {
    if (!is_hls(output.path(), settled)) return open_file_container(output.name(), output, settled);
    if (!OutputAccess::is_path(output))
      fail(ErrorCode::invalid_argument, "HLS is several files, and needs a path");
    return std::move(open_hls(output.path(), settled, 1).front());
  });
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

void Muxer::finish() {
  naming(name(), [&] { container_->finish(); });
}

void Muxer::stop() noexcept { container_->stop(); }

}  // namespace cuvio
