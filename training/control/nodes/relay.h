// The `reins` of every rank but 0 in a launcher's job. It runs one reins-rank on the supervisor's behalf.
//
// Messages are {"type", "body"}, as a rank's are. To the relay:
//   prepare  {"version", "run", "config", "models"}: choose the device, check the files, fetch the models
//   start    {"launch", "hub"}, where hub is the address at which other nodes reach rank 0, or ""
//   order    a command for the rank
//   kill
//   end      {"status", "text"}: exit with that status
// From the relay:
//   download {"file", "done", "total"}; ready, with a Placement; unready, with a RankFailure
//   started  with the rank's process id
//   rank     one of the rank's own messages
//   exited   with its status from waitpid()
//   signal   with the number of a signal that the relay received
#pragma once

#include <functional>

#include "schema/ranks/launcher.h"
#include "schema/run/run_folder.h"

namespace reins {

// The resources that a rank gets on its node.
struct Placement {
    std::string device;
    int threads = 1;
    std::string gpu_uuid;
};
// Accepts the run's resolved configuration. Throws InputError if this node cannot run it.
using PlaceRank = std::function<Placement(const Json& config)>;

// Returns the run's exit status.
int run_relay(const RunFolder& run, const RankInfo& rank_info, const PlaceRank& place);

}  // namespace reins
