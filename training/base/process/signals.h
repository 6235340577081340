// SIGINT, SIGTERM and SIGHUP as something to poll.
#pragma once

#include <csignal>

namespace reins {

// From the first call on, they no longer end the process, and wait to be taken. It comes before a run's
// folder is written, so that no signal leaves half of one.
void hold_stop_signals();

class StopSignals {
public:
    StopSignals() { hold_stop_signals(); }
    static int descriptor();
    // The next one that has arrived, or 0.
    static int take();
};

}  // namespace reins
