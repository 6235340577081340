// How the window stands with a host, or with `reins` on this machine.
#pragma once

#include <QMetaType>
#include <QString>

namespace reins::app {

struct LinkState {
    enum class Kind {
        Connecting,  // for the first time, or because the user asked
        Up,
        Down,     // it is tried again by itself
        ShutOut,  // it waits for the user, since refused logins can get an address banned
    };

    Kind kind = Kind::Connecting;
    QString trouble;  // what is wrong and what to do; empty while nothing is known to be

    bool is_up() const { return kind == Kind::Up; }
    bool operator==(const LinkState&) const = default;
};

// After `reins` has ended with this status and standard error.
LinkState link_after_failure(int status, const QString& errors);

}  // namespace reins::app

Q_DECLARE_METATYPE(reins::app::LinkState)
