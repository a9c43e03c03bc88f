"""cuvio's Python binding beside torchcodec, PyNvVideoCodec and DALI, ending in RGB tensors on the GPU."""
