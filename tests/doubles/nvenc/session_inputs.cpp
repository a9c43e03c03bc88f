#include "nvenc/session.hpp"

namespace cuvio::doubles::nvenc {
namespace {

constexpr std::string_view still_held = "the encoder still holds the input: its bitstream was not locked";

Bytes pack(const Bytes& buffer, const std::vector<Plane>& planes) {
  Bytes packed;
  for (const Plane& plane : planes) {
    for (std::size_t y = 0; y < plane.rows; ++y) {
      const std::uint8_t* row = buffer.data() + plane.offset + y * plane.pitch;
      packed.insert(packed.end(), row, row + plane.row_bytes);
    }
  }
  return packed;
}

}  // namespace

void Session::check_shape(const InputShape& shape) const {
  const InputFormat& format = *shape.format;
  valid(format.bit_depth == setup_->input_bit_depth,
        "the buffer's bit depth is not the session's input depth");
  valid(format.layout == InputFormat::rgb || format.chroma_format() == setup_->chroma_format,
        "the buffer's chroma does not match chromaFormatIDC");
  valid(shape.width > 0 && shape.height > 1, "the buffer is empty");
  // The header asks for a multiple of 4, and cards are reported to fault on that.
  for (const Plane& plane : shape.planes(shape.width, 2))
    valid(plane.pitch % 16 == 0, "a pitch is not a multiple of 16");
  valid(shape.pitch >= shape.planes(shape.width, 1)[0].row_bytes, "the pitch, in bytes, is less than a row");
}

void Session::register_resource(NV_ENC_REGISTER_RESOURCE& resource) {
  valid(resource.resourceType == NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR,
        "the resource is not a device pointer");
  valid(resource.bufferUsage == NV_ENC_INPUT_IMAGE, "the resource is not an input image");
  InputShape shape{&input_format(resource.bufferFormat), resource.width, resource.height, resource.pitch};
#if NVENC_AT_LEAST(13, 0)
  std::copy_n(resource.chromaOffsetIn, 2, shape.chroma_offsets);
#endif
  check_shape(shape);
  const auto address = reinterpret_cast<CUdeviceptr>(resource.resourceToRegister);
  const Registration registration{shape, address, gpu_.confirm(address, shape.bytes())};
  if (!card_.settings().registers_inner_addresses && !Gpu::starts_allocation(address))
    throw Refusal{NV_ENC_ERR_RESOURCE_REGISTER_FAILED};
  resource.registeredResource = registrations_.emplace(new_handle(), registration).first->first;
  ++record_->registrations;
}

void Session::check_allocation(const Registration& registration) const {
  in_order(gpu_.confirm(registration.address, registration.shape.bytes()) == registration.allocation,
           "the input was freed while it was registered");
}

void Session::unregister_resource(void* handle) {
  const Registration registration =
      find(registrations_, handle, NV_ENC_ERR_RESOURCE_NOT_REGISTERED, "the resource is not registered");
  registrations_.erase(handle);
  const auto left_mapped =
      std::erase_if(mappings_, [&](const auto& entry) { return entry.second.registration == handle; });
  in_order(left_mapped == 0, "the resource is still mapped");
  check_allocation(registration);
}

void Session::map(NV_ENC_MAP_INPUT_RESOURCE& mapping) {
  void* handle = mapping.registeredResource;
  const Registration& registration =
      find(registrations_, handle, NV_ENC_ERR_RESOURCE_NOT_REGISTERED, "the resource is not registered");
  const auto maps_it = [&](const auto& entry) { return entry.second.registration == handle; };
  require(std::none_of(mappings_.begin(), mappings_.end(), maps_it), NV_ENC_ERR_MAP_FAILED,
          "the resource is already mapped");
  check_allocation(registration);
  mapping.mappedResource = mappings_.emplace(new_handle(), Mapping{handle}).first->first;
  mapping.mappedBufferFmt = registration.shape.format->id;
}

void Session::check_untouched(const Mapping& mapping) const {
  const Registration& registration = registrations_.at(mapping.registration);
  check_allocation(registration);
  in_order(gpu_.read(registration.address, mapping.planes) == mapping.snapshot,
           "the input changed while it was mapped");
}

void Session::unmap(void* handle) {
  const Mapping mapping =
      std::move(find(mappings_, handle, NV_ENC_ERR_RESOURCE_NOT_MAPPED, "the input is not mapped"));
  mappings_.erase(handle);
  in_order(!held(handle), still_held);
  check_untouched(mapping);
}

void Session::create_input(NV_ENC_CREATE_INPUT_BUFFER& buffer) {
  InputShape shape{&input_format(buffer.bufferFmt), buffer.width, buffer.height};
  shape.pitch = (shape.planes(shape.width, 1)[0].row_bytes + 255) / 256 * 256;
  check_shape(shape);
  buffer.inputBuffer =
      host_inputs_.emplace(new_handle(), HostInput{shape, Bytes(shape.bytes() + shape.pitch)}).first->first;
}

Session::HostInput& Session::host_input(void* handle) {
  return find(host_inputs_, handle, NV_ENC_ERR_INVALID_PARAM,
              "the input is neither mapped nor an input buffer");
}

void Session::lock_input(NV_ENC_LOCK_INPUT_BUFFER& lock) {
  HostInput& input = host_input(lock.inputBuffer);
  in_order(!input.locked, "the input buffer is already locked");
  in_order(!held(lock.inputBuffer), still_held);
  input.locked = true;
  lock.bufferDataPtr = input.bytes.data();
  lock.pitch = static_cast<std::uint32_t>(input.shape.pitch);
}

void Session::unlock_input(void* handle) {
  in_order(host_input(handle).locked, "the input buffer is not locked");
  host_input(handle).locked = false;
}

void Session::destroy_input(void* handle) {
  host_input(handle);
  host_inputs_.erase(handle);
  in_order(!held(handle), still_held);
}

void Session::check_fits(const InputShape& shape, const NV_ENC_PIC_PARAMS& picture) const {
  valid(picture.bufferFmt == shape.format->id, "bufferFmt is not the buffer's format");
  valid(shape.width >= static_cast<std::size_t>(setup_->width) &&
            shape.height >= static_cast<std::size_t>(setup_->height),
        "the buffer is smaller than the picture");
  valid(picture.inputWidth <= shape.width && picture.inputHeight <= shape.height,
        "the input size exceeds the buffer");
  // The header allows the width where the pitch is not known.
  valid(picture.inputPitch == 0 || picture.inputPitch == shape.pitch ||
            picture.inputPitch == picture.inputWidth,
        "inputPitch is not the buffer's pitch");
}

Bytes Session::read_input(const NV_ENC_PIC_PARAMS& picture) {
  const auto width = static_cast<std::size_t>(setup_->width);
  const auto height = static_cast<std::size_t>(setup_->height);
  const auto found = mappings_.find(picture.inputBuffer);
  if (found == mappings_.end()) {
    const HostInput& input = host_input(picture.inputBuffer);
    in_order(!input.locked, "the input buffer is locked");
    check_fits(input.shape, picture);
    return pack(input.bytes, input.shape.planes(width, height));
  }
  Mapping& mapping = found->second;
  const Registration& registration = registrations_.at(mapping.registration);
  check_fits(registration.shape, picture);
  check_untouched(mapping);
  mapping.planes = registration.shape.planes(width, height);
  mapping.snapshot = gpu_.read(registration.address, mapping.planes);
  record_->inputs.push_back(registration.address);
  return mapping.snapshot;
}

}  // namespace cuvio::doubles::nvenc
