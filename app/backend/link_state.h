// The state of the connection to a host, or to `reins` on this machine.
#pragma once

#include <QMetaType>
#include <QString>

namespace reins::app {

struct LinkState {
    enum class Kind {
        Connecting,  // for the first time, or at the user's request
        Up,
        Down,       // retried automatically
        NeedsUser,  // waits for the user, since failed logins can get an address banned
    };

    Kind kind = Kind::Connecting;
    QString error;  // the cause and the fix; empty if no error is known

    bool is_up() const { return kind == Kind::Up; }
    bool operator==(const LinkState&) const = default;
};

// The state after `reins` has exited with this status and standard error.
LinkState link_after_failure(int status, const QString& errors);

}  // namespace reins::app

Q_DECLARE_METATYPE(reins::app::LinkState)
