#include <gtest/gtest.h>

#include <string>

#include "support/files.hpp"
#include "support/process.hpp"

namespace cuvio::contract {
namespace {

bool has(const std::string& text, const char* words) { return text.find(words) != std::string::npos; }

std::string library_path() { return test::built_program(LIBRARY_FROM_PROGRAMS); }

TEST(LibraryFile, NamesNoCallThatMakesOrSetsAContext) {
  const std::string bytes = test::read_file(library_path());
  EXPECT_TRUE(has(bytes, "cuDevicePrimaryCtxRetain"));
  for (const char* name : {"cuCtxCreate", "cuCtxSetCurrent", "cudaSetDevice"})
    EXPECT_FALSE(has(bytes, name)) << name;
}

TEST(LibraryFile, LinksNothingOfCuda) {
  const std::string needs = test::run({"readelf", "--wide", "--dynamic", "--syms", library_path()}).out;
  EXPECT_TRUE(has(needs, "UND dlopen"));
  for (const char* name : {"[libcuda", "[libnvcuvid", "[libnvidia", "UND cu", "UND __cuda", "UND NvEnc"}) {
    EXPECT_FALSE(has(needs, name)) << name;
  }
}

}  // namespace
}  // namespace cuvio::contract
