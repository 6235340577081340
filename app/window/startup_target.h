// What the window shows first, given its command line.
#pragma once

#include <QString>

namespace reins::app {

struct StartupTarget {
    enum class Screen { Home, Run, Form, Launch };

    Screen screen = Screen::Home;
    QString target;  // the run's folder, or the configuration
};

// `target` is a run, a configuration, a preset or empty. With `start` it is a configuration to launch, unless
// a run of that name is already live. Reads files and can throw InputError.
StartupTarget choose_startup_target(const QString& target, bool start);

}  // namespace reins::app
