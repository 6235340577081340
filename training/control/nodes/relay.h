// The `reins` of every rank but 0 in a launcher's job. It runs one reins-rank on the supervisor's behalf.
//
// Messages are {"type", "body"}, as a rank's are. To the relay:
//   prepare  {"version", "run", "config", "models"}: find the device, check the files, get the models
//   start    {"launch", "hub"}, where hub is the address at which other machines reach rank 0, or ""
//   order    an Order for the rank
//   kill
//   end      {"status", "text"}: exit with that status
// From the relay:
//   download {"file", "done", "total"}; ready, with a Placement; unready, with a RankFailure
//   started  with the rank's process number
//   rank     one of the rank's own messages
//   exited   with its status from waitpid()
//   signal   with the number of one that the relay was sent
#pragma once

#include <functional>

#include "schema/ranks/launcher.h"
#include "schema/run/run_folder.h"

namespace reins {

// What a rank gets on its own machine.
struct Placement {
    std::string device;
    int threads = 1;
    std::string gpu_uuid;
};
// For the run's settled configuration. Throws InputError if this machine cannot serve.
using PlaceRank = std::function<Placement(const Json& config)>;

// Returns the run's exit status.
int work_as_relay(const RunFolder& run, const Seat& seat, const PlaceRank& place);

}  // namespace reins
