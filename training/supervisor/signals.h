// SIGINT, SIGTERM and SIGHUP as something to poll. From its making on, they no longer end the process.
#pragma once

#include <csignal>

#include "contract/files.h"

namespace reins {

class StopSignals {
public:
    StopSignals();

    int descriptor() const { return descriptor_.get(); }
    // The next one that has arrived, or 0.
    int take();

private:
    Descriptor descriptor_;
};

}  // namespace reins
