// The ranks' rendezvous, and the c10d process groups that it creates.
#pragma once

#include <c10/core/Device.h>
#include <c10/util/intrusive_ptr.h>

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "schema/messages/rank_messages.h"

namespace reins {

struct ProcessGroups {
    c10::intrusive_ptr<c10d::Backend> control;  // always Gloo
    c10::intrusive_ptr<c10d::Backend> data;     // for tensors on the rank's device
    // True for NCCL: Work::wait() only orders the streams, and isCompleted() tells when the work is done.
    bool returns_at_enqueue = false;
};

// Blocks until all ranks have connected. Gloo listens on loopback, or on GLOO_SOCKET_IFNAME, which `reins`
// sets only for a multi-node job.
ProcessGroups init_process_groups(const Launch& launch);

}  // namespace reins
