#include "engine/distributed/groups.h"

#include <sstream>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "engine/backends/cuda/runtime.h"

namespace reins {
namespace {

// The supervisor detects hangs. A healthy wait for a slower rank can be long, and must not time out.
constexpr std::chrono::days kCollectiveTimeout(14);

c10::intrusive_ptr<c10d::Backend> make_gloo_group(const c10::intrusive_ptr<c10d::Store>& store,
                                                  const Launch& launch) {
    const auto options = c10d::ProcessGroupGloo::Options::create(kCollectiveTimeout);
    std::istringstream interfaces(environment("GLOO_SOCKET_IFNAME"));
    for (std::string name; std::getline(interfaces, name, ',');)
        options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForInterface(name));
    if (options->devices.empty())
        options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForHostname("127.0.0.1"));
    // Each device needs a thread, and LibTorch's default is two threads for one device.
    options->threads = 2 * static_cast<int>(options->devices.size());
    return c10::make_intrusive<c10d::ProcessGroupGloo>(store, launch.rank, launch.ranks, options);
}

}  // namespace

ProcessGroups init_process_groups(const Launch& launch) {
    // TCPStore would listen on every interface.
    const auto store = c10::make_intrusive<c10d::FileStore>(launch.rendezvous, launch.ranks);
    store->setTimeout(kCollectiveTimeout);
    const auto prefixed_store = [&](const char* name) {
        return c10::make_intrusive<c10d::PrefixStore>(name, store);
    };
    const bool on_gpu = c10::Device(launch.device).is_cuda();
    return {make_gloo_group(prefixed_store("control"), launch),
            on_gpu ? cuda_runtime().make_nccl_group(prefixed_store("data"), launch.rank, launch.ranks,
                                                    kCollectiveTimeout)
                   : make_gloo_group(prefixed_store("data"), launch),
            on_gpu};
}

}  // namespace reins
