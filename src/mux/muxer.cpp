#include "cuvio/muxer.hpp"

#include "base/fail.hpp"
#include "mux/file.hpp"
#include "mux/hls/hls.hpp"

namespace cuvio {

using namespace detail;

Muxer::Muxer(const std::string& path, const MuxerOptions& options) {
  const std::string name = path == "-" ? "standard output" : path;
  container_ = naming(name, [&] {
    return is_hls(path, options) ? std::move(open_hls(path, options, 1).front())
                                 : open_file_container(name, path, options);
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

void Muxer::finish() {
  naming(name(), [&] { container_->finish(); });
}

void Muxer::stop() noexcept { container_->stop(); }

}  // namespace cuvio
