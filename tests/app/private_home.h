// Private folders for a test, so that it never sees or touches the user's runs.
#pragma once

#include <unistd.h>

#include <QTemporaryDir>
#include <csignal>

#include "app/window/run_list.h"
#include "schema/run/run_folder.h"

namespace reins::test {

// Long enough for a busy two-core machine. A passing test never waits this long.
inline const int kTimeoutMs = qEnvironmentVariable("REINS_TEST_TIMEOUT_MS", "120000").toInt();

class PrivateHome {
public:
    PrivateHome() {
        for (const char* name :
             {"REINS_RUNS", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "HF_HUB_CACHE"}) {
            qputenv(name, path(name).toUtf8());
        }
        qputenv("DBUS_SESSION_BUS_ADDRESS", "disabled:");
        qputenv("HF_HUB_OFFLINE", "1");
        qputenv("REINS_THEME", "light");
    }

    // The ranks end with their supervisor.
    ~PrivateHome() {
        for (const app::ListedRun& run : app::list_runs()) {
            const int pid = run.status.pid;
            if (!has_ended(run.status.state) && pid > 0 && pid != ::getpid()) ::kill(pid, SIGKILL);
        }
    }

    QString path(const QString& name) const { return folder_.filePath(name); }

private:
    QTemporaryDir folder_;
};

}  // namespace reins::test
