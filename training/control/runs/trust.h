// Remembers which runs' code this user has started or agreed to. The marks lie in the user's data folder,
// where whoever sends a run cannot put them.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"
#include "schema/run/run_folder.h"

namespace reins {

// In words, each thing that `config`, a configuration stored in the run, would run or give away and that this
// user has not agreed to: a Python file, an interpreter, or a token for a server. With `used`, only those
// that it still has.
std::vector<std::string> untrusted_parts(const RunFolder& run, const Json& config,
                                         const Json* used = nullptr);

// `with_copies` also trusts the copies in rewards/.
void trust_run(const RunFolder& run, const Json& config, bool with_copies = false);

// Throws InputError if there are untrusted parts, unless the user `agrees`, which is then remembered.
void require_trust(const RunFolder& run, const Json& config, const Json& used, bool agrees);

}  // namespace reins
