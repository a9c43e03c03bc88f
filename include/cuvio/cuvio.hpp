#pragma once

// All of the library but the FFmpeg bridge, which is in cuvio/ffmpeg.hpp.

#include "cuvio/appearance.hpp"
#include "cuvio/backend.hpp"
#include "cuvio/context.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/error.hpp"
#include "cuvio/frame.hpp"
#include "cuvio/frame_pool.hpp"
#include "cuvio/log.hpp"
#include "cuvio/packet.hpp"
#include "cuvio/pixel_format.hpp"
#include "cuvio/stream.hpp"
#include "cuvio/time.hpp"
#include "cuvio/track.hpp"
#include "cuvio/transform.hpp"
#include "cuvio/version.hpp"
#include "cuvio/video_reader.hpp"
