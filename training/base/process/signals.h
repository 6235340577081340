// Delivers SIGINT, SIGTERM and SIGHUP through a descriptor that can be polled.
#pragma once

#include <csignal>

namespace reins {

// After this call, these signals are queued for take() instead of ending the process. Call it before creating
// a run folder, so that a signal cannot leave the folder half written.
void hold_stop_signals();

// The reading end of the queue. Constructing it calls hold_stop_signals().
class StopSignals {
public:
    StopSignals();

    int descriptor() const { return descriptor_; }
    // The next queued signal, or 0.
    int take() const;

private:
    int descriptor_;
};

}  // namespace reins
