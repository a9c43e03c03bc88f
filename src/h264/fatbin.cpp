// The assembler copies the compiled kernels into the library.
asm(".pushsection .rodata\n"
    ".balign 64\n"
    ".globl cuvio_h264_fatbin\n"
    ".hidden cuvio_h264_fatbin\n"
    "cuvio_h264_fatbin:\n"
    ".incbin \"" CUVIO_FATBIN
    "\"\n"
    ".popsection\n");
