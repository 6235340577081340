// The settings that select among a host's GPUs.
#pragma once

#include <set>

#include "base/json/json.h"
#include "schema/replies/picker_replies.h"

namespace reins::app {

class ConfigDraft;

// The ids of the GPUs that the draft would run on.
std::set<int> gpus_in_use(const ConfigDraft& draft, const DevicesReply& devices);
// The setting changes that put one rank on each of these GPUs, or select the CPU if `ids` is empty.
Json changes_for_gpus(const ConfigDraft& draft, const std::set<int>& ids);

}  // namespace reins::app
