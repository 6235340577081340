// Looks at another process on this machine.
#pragma once

#include <string>

namespace reins {

enum class ProcessState { Gone, Suspended, Live };

// One that has ended and only waits for its parent is Gone.
ProcessState process_state(int pid);

std::string host_name();
// The same for two processes only if process numbers mean the same to both: one machine, one container.
std::string process_realm();

}  // namespace reins
