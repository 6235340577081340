// What the window shows first, given its command line.
#pragma once

#include <QString>

namespace reins::app {

struct Opening {
    enum class Screen { FirstStart, Run, Form, Launch };

    Screen screen = Screen::FirstStart;
    QString target;  // the run's folder, or the configuration
};

// `target` is a run, a configuration, a preset or empty. With `start` it is a configuration to start, unless
// a run of that name is live. Reads files, and throws InputError.
Opening choose_opening(const QString& target, bool start);

}  // namespace reins::app
