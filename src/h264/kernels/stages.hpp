#pragma once

// Every stage of the encoder.

#include "h264/kernels/arithmetic.hpp"
#include "h264/kernels/choose.hpp"
#include "h264/kernels/deblock.hpp"
#include "h264/kernels/filter.hpp"
#include "h264/kernels/inter.hpp"
#include "h264/kernels/planes.hpp"
#include "h264/kernels/search.hpp"
