// Remembers which runs' code this user has started or approved. The markers are in the user's data folder,
// which the sender of a run cannot write to.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"
#include "schema/run/run_folder.h"

namespace reins {

// Describes each thing that `config`, a configuration stored in the run, would execute or disclose without
// this user's approval: a Python file, an interpreter, or a token for a server. With `used`, lists only those
// that `used` also has.
std::vector<std::string> untrusted_parts(const RunFolder& run, const Json& config,
                                         const Json* used = nullptr);

// `with_copies` also trusts the copies in rewards/.
void trust_run(const RunFolder& run, const Json& config, bool with_copies = false);

// Throws InputError if there are untrusted parts, unless the user `agrees`, which is then remembered.
void require_trust(const RunFolder& run, const Json& config, const Json& used, bool agrees);

}  // namespace reins
