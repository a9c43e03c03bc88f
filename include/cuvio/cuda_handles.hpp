#pragma once

// CUDA's handle types, so that cuvio's headers need none of CUDA's. cudaStream_t is CUstream and
// cudaEvent_t is CUevent.
using CUcontext = struct CUctx_st*;
using CUstream = struct CUstream_st*;
using CUevent = struct CUevent_st*;
