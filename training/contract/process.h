// Looks at another process on this machine.
#pragma once

namespace reins {

enum class ProcessState { Gone, Suspended, Live };

// One that has ended and only waits for its parent is Gone.
ProcessState process_state(int pid);

}  // namespace reins
