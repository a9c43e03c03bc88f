#pragma once

// All of the library but the FFmpeg bridge, which is in cuvio/ffmpeg.hpp.
//
// These hold throughout, unless a declaration says otherwise:
// - A failure throws cuvio::Error, and running out of host memory may throw std::bad_alloc.
// - Options are copied, and every field has a default. Set them by name, as in {.context = gpu}: later
//   releases add fields at the end of a struct, and values at the end of an enum.
// - An object that owns something on a GPU keeps its Context alive, and may move to another thread.
//   A moved-from object may only be assigned to or destroyed.
// - Times are ticks of a `time_base`, or seconds where a name says so.
// - interrupt() makes reading fail at once. stop() ends an output early, and keeps it playable.
// - Nothing in cuvio::detail is for applications.

#include "cuvio/appearance.hpp"
#include "cuvio/audio.hpp"
#include "cuvio/backend.hpp"
#include "cuvio/batch_allocator.hpp"
#include "cuvio/build_info.hpp"
#include "cuvio/checksum.hpp"
#include "cuvio/clip_loader.hpp"
#include "cuvio/context.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/deinterlacer.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/devices.hpp"
#include "cuvio/encoder.hpp"
#include "cuvio/error.hpp"
#include "cuvio/frame.hpp"
#include "cuvio/frame_batch.hpp"
#include "cuvio/frame_index.hpp"
#include "cuvio/frame_pool.hpp"
#include "cuvio/input.hpp"
#include "cuvio/limits.hpp"
#include "cuvio/log.hpp"
#include "cuvio/muxer.hpp"
#include "cuvio/output.hpp"
#include "cuvio/packet.hpp"
#include "cuvio/picture_writer.hpp"
#include "cuvio/pixel_format.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/scenes.hpp"
#include "cuvio/stream.hpp"
#include "cuvio/time.hpp"
#include "cuvio/track.hpp"
#include "cuvio/transcode.hpp"
#include "cuvio/transform.hpp"
#include "cuvio/version.hpp"
#include "cuvio/video_reader.hpp"
#include "cuvio/video_writer.hpp"
