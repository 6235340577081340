// The state of another process, and the identity of this machine.
#pragma once

#include <string>

namespace reins {

enum class ProcessState { Gone, Suspended, Live };

// A zombie process counts as Gone.
ProcessState process_state(int pid);

std::string host_name();
// The host name and PID namespace. Equal for two processes only if they can use each other's PIDs.
std::string pid_namespace_id();

}  // namespace reins
