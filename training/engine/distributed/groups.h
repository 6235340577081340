// How the ranks find each other, and the c10d groups that they then share.
#pragma once

#include <c10/core/Device.h>
#include <c10/util/intrusive_ptr.h>

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "schema/messages/rank_messages.h"

namespace reins {

struct Groups {
    c10::intrusive_ptr<c10d::Backend> control;  // always Gloo
    c10::intrusive_ptr<c10d::Backend> data;     // for tensors on the rank's device
    // As with NCCL, waiting for the data group's work only orders it. It is done when it says so.
    bool returns_at_enqueue = false;
};

// Returns when all ranks have met. Gloo listens on loopback, or on GLOO_SOCKET_IFNAME, which `reins` gives a
// rank only in a job on several machines.
Groups join_groups(const Launch& launch);

}  // namespace reins
