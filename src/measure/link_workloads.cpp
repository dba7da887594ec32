#include <cstring>

#include "base/prose.h"
#include "measure/workloads.h"

namespace cuvet::workload {
namespace {

void* const no_stream = nullptr;

size_t transfer_size(const Rig& rig) { return std::min<size_t>(rig.source.size(), 256 * mib); }

std::shared_ptr<PinnedMemory> pinned(const Rig& rig) {
  try {
    return std::make_shared<PinnedMemory>(rig.driver, transfer_size(rig));
  } catch (const CudaCallError& error) {
    throw Unavailable("the host cannot pin {}: {}", size_text(transfer_size(rig)), error.what());
  }
}

}  // namespace

Workload host_to_device(Rig& rig) {
  const size_t bytes = transfer_size(rig);
  const auto host = pinned(rig);
  const uint32_t stream = rig.new_seed();
  auto* const words = static_cast<uint32_t*>(host->data());
  for (uint32_t word = 0; word < bytes / 4; ++word) words[word] = kernel::pattern(word, stream);
  return {1.0 * bytes,
          [=, &rig] {
            rig.driver.must("cuMemcpyHtoDAsync_v2", rig.target.address(), host->data(), bytes,
                            no_stream);
          },
          [=, &rig] { return Checked{rig.compare(rig.target.address(), bytes, stream)}; }};
}

Workload device_to_host(Rig& rig) {
  const size_t bytes = transfer_size(rig);
  const auto host = pinned(rig);
  std::memset(host->data(), 0, bytes);
  const auto check = [=, &rig] {
    const CudaEvent done(rig.driver);
    done.record();
    done.wait();
    const auto* const words = static_cast<const uint32_t*>(host->data());
    size_t wrong = 0;
    for (uint32_t word = 0; word < bytes / 4; ++word)
      wrong += words[word] != kernel::pattern(word, rig.seed) ? 1 : 0;
    return Checked{wrong_words(wrong, bytes / 4)};
  };
  return {1.0 * bytes,
          [=, &rig] {
            rig.driver.must("cuMemcpyDtoHAsync_v2", host->data(), rig.source.address(), bytes,
                            no_stream);
          },
          check};
}

Workload queued_launch(Rig& rig) {
  return digested(rig.driver, 1, 1, rig.memory_kernel("count_launch"), {1, 1});
}

Workload awaited_launch(Rig& rig) {
  Workload workload = queued_launch(rig);
  workload.launch = [&rig, launch = workload.launch,
                     wait = rig.driver.library().find<void*>("cuStreamSynchronize")] {
    launch();
    rig.driver.require("cuStreamSynchronize", wait(no_stream));
  };
  return workload;
}

Workload peer_copy(Rig& rig, Rig& peer) {
  constexpr int already_enabled = 704;
  int direct = 0;
  rig.driver.must("cuDeviceCanAccessPeer", &direct, rig.driver.device(), peer.driver.device());
  if (direct == 0) throw Unavailable("these GPUs cannot reach each other directly");
  const int status = rig.driver.library().call("cuCtxEnablePeerAccess", peer.driver.context(), 0U);
  if (status != already_enabled) rig.driver.require("cuCtxEnablePeerAccess", status);

  // The peer's memory is now mapped here too, so this GPU can check it.
  const size_t bytes = std::min(transfer_size(rig), transfer_size(peer));
  const DeviceAddress far = peer.target.address();
  rig.fill(far, bytes, rig.new_seed());
  return {1.0 * bytes,
          [=, &rig, &peer] {
            rig.driver.must("cuMemcpyPeerAsync", far, peer.driver.context(), rig.source.address(),
                            rig.driver.context(), bytes, no_stream);
          },
          [=, &rig] { return Checked{rig.compare(far, bytes, rig.seed)}; }};
}

}  // namespace cuvet::workload
