// The context manager beside an application that uses CUDA itself.

#include "context/sharing.hpp"

#include "context/allocation.hpp"

namespace cuvio::test {
namespace {

using detail::Allocation;

ExternalPixels gray_over(void* memory, Memory where) {
  return {.memory = where, .format = formats::gray, .width = 64, .height = 16, .planes = {memory}};
}

TEST_P(Sharing, AdoptingThePrimaryContextGivesThePrimaryContext) {
  const Context adopted = Context::adopt(gpu().handle());
  EXPECT_TRUE(adopted.is_primary());
  EXPECT_EQ(adopted, gpu());
}

TEST_P(Sharing, AnAdoptedContextHoldsItsOwnFramesAndIsNotDestroyed) {
  const CreatedContext created;
  for (int round = 0; round < 2; ++round) {
    const Context adopted = Context::adopt(created.handle());
    EXPECT_FALSE(adopted.is_primary());
    EXPECT_EQ(adopted.device(), 0);
    EXPECT_NE(adopted, gpu());
    EXPECT_EQ(adopted, Context::adopt(created.handle()));
    const Frame frame = noise(adopted, 1);
    EXPECT_EQ(owner_of(frame.access().plane(0).data), created.handle());
    EXPECT_EQ(bytes_of(frame), bytes_of(noise(Context::cpu(), 1)));
  }
}

TEST_P(Sharing, AnOwnerLivesAsLongAsAnyFrameOfItsContext) {
  auto created = std::make_shared<CreatedContext>();
  const std::weak_ptr<CreatedContext> watched = created;
  Frame frame = noise(Context::adopt(created->handle(), created), 1);
  keep_busy(frame.context(), Stream(frame.context()), {});  // Loads a module, which has to go first.
  created.reset();
  EXPECT_FALSE(watched.expired());
  frame = {};
  EXPECT_TRUE(watched.expired());
}

TEST_P(Sharing, TheCurrentContextIsAdoptedAndStaysCurrent) {
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no CUDA context is current", [] { Context::current(); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "null", [] { Context::adopt(nullptr); }));
  const CreatedContext created;
  const Context adopted = Context::adopt(created.handle());
  const ContextGuard guard(adopted);
  noise(gpu(), 1);
  EXPECT_EQ(Context::current(), adopted);
}

TEST_P(Sharing, WhatBelongsToAnotherContextIsRefused) {
  const CreatedContext created;
  const Context other = Context::adopt(created.handle());
  const Frame foreign = noise(other, 1);
  Frame own = noise(gpu(), 2);
  const auto refused = [](auto work) { return throws(ErrorCode::wrong_context, "another context", work); };
  EXPECT_TRUE(refused([&] { copy(foreign, own, Stream(gpu())); }));
  EXPECT_TRUE(refused([&] { return own.access(Stream(other)); }));
  EXPECT_TRUE(
      refused([&] { Frame::wrap(gpu(), gray_over(foreign.access().plane(0).data, Memory::device)); }));
  EXPECT_EQ(bytes_of(own), bytes_of(noise(Context::cpu(), 2)));
}

TEST_P(Sharing, ATransferBetweenContextsIsOrderedOnBothSides) {
  const CreatedContext created;
  const Context other = Context::adopt(created.handle());
  const Stream stream(gpu());
  const Frame wanted = noise(gpu(), 1);
  const Frame later = noise(gpu(), 2);
  for (const auto& [from, to] : {std::pair{Memory::device, Memory::device},
                                 {Memory::device, Memory::host},
                                 {Memory::host, Memory::device},
                                 {Memory::host, Memory::host}}) {
    Frame source = blank_like(wanted, gpu(), from);
    Frame target = blank_like(wanted, other, to);
    copy_late(wanted, source, stream);
    source.pts = 7;
    transfer(source, target);
    copy(later, source, stream);
    EXPECT_EQ(bytes_of(target), bytes_of(wanted));
    EXPECT_EQ(target.pts, 7);
  }
}

TEST_P(Sharing, AFrameIsCopiedOnlyWhenItIsElsewhere) {
  const Frame host = noise(Context::cpu(), 1);
  const Frame uploaded = host.to(gpu());
  EXPECT_EQ(uploaded.memory(), Memory::device);
  EXPECT_EQ(bytes_of(uploaded), bytes_of(host));
  EXPECT_EQ(uploaded.to(gpu()).access().plane(0).data, uploaded.access().plane(0).data);
  EXPECT_EQ(host.to(Context::cpu()).access().plane(0).data, host.access().plane(0).data);
}

TEST_P(Sharing, WrappedMemoryIsReleasedOnceTheGpuHasFinishedWithIt) {
  const Bytes wanted = random_bytes(64 * 16, 1);
  const Frame source = frame_from(gpu(), formats::gray, 64, 16, wanted);
  const Allocation memory(gpu(), Allocation::Kind::pinned, wanted.size());
  std::vector<Bytes> seen;
  ExternalPixels pixels = gray_over(memory.data(), Memory::host);
  pixels.release = [&] { seen.emplace_back(memory.data(), memory.data() + wanted.size()); };
  Frame wrapped = Frame::wrap(gpu(), pixels);
  Frame second_reference = wrapped;
  const Stream stream(gpu());
  copy_late(source, wrapped, stream);
  wrapped = {};
  EXPECT_EQ(seen.size(), 0);
  second_reference = {};
  EXPECT_EQ(seen, std::vector<Bytes>{wanted});
}

TEST_P(Sharing, WrappedDeviceMemoryWaitsForItsProducer) {
  const Frame wanted = frame_from(gpu(), formats::gray, 64, 16, random_bytes(64 * 16, 1));
  const Allocation memory(gpu(), Allocation::Kind::device, 64 * 16);
  const Stream stream(gpu());
  ExternalPixels pixels = gray_over(memory.data(), Memory::device);
  Frame written = Frame::wrap(gpu(), pixels);
  copy_late(wanted, written, stream);
  pixels.stream = stream;
  EXPECT_EQ(bytes_of(Frame::wrap(gpu(), pixels)), bytes_of(wanted));
}

TEST_P(Sharing, HostMemoryIsNotTakenForDeviceMemory) {
  Bytes memory(64 * 16);
  ExternalPixels pixels = gray_over(memory.data(), Memory::device);
  pixels.release = [] { ADD_FAILURE() << "the memory was never taken"; };
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "Memory::host", [&] { Frame::wrap(gpu(), pixels); }));
}

TEST_P(Sharing, SynchronizeWaitsForEveryStream) {
  const Stream stream(gpu());
  Event finished(gpu());
  keep_busy(gpu(), stream, a_while);
  finished.record(stream);
  gpu().synchronize();
  EXPECT_TRUE(finished.done());
}

void expect_flags_to_read_back(const Context& context) {
  const Scheduling scheduling = context.scheduling();
  const bool keeps = context.keeps_local_memory();
  context.set_keep_local_memory(!keeps);
  for (const Scheduling wanted : {Scheduling::spin, Scheduling::yield, Scheduling::block, scheduling}) {
    context.set_scheduling(wanted);
    EXPECT_EQ(context.scheduling(), wanted);
    EXPECT_EQ(context.keeps_local_memory(), !keeps);
  }
  context.set_keep_local_memory(keeps);
  EXPECT_EQ(context.keeps_local_memory(), keeps);
}

TEST_P(Sharing, ThePrimaryContextsFlagsReadBack) { expect_flags_to_read_back(gpu()); }

TEST_P(Sharing, AnAdoptedContextsFlagsReadBackAndAreItsOwn) {
  const CreatedContext created;
  const Context adopted = Context::adopt(created.handle());
  expect_flags_to_read_back(adopted);
  adopted.set_scheduling(Scheduling::yield);
  EXPECT_EQ(gpu().scheduling(), Scheduling::automatic);
}

TEST_P(Sharing, MemoryInUseIncludesAFrame) {
  const Frame frame(gpu(), formats::rgba, 4096, 4096);
  const DeviceMemory memory = gpu().memory();
  EXPECT_GE(memory.used_bytes(), std::size_t{64} << 20);
  EXPECT_LT(memory.used_bytes(), memory.total_bytes);
}

TEST_P(Sharing, PeerAccessNeedsASecondGpu) {
  EXPECT_FALSE(gpu().can_access(gpu()));
  EXPECT_FALSE(gpu().can_access(Context::cpu()));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "two different GPUs", [&] { gpu().enable_access(gpu()); }));
}

}  // namespace
}  // namespace cuvio::test
