// The machine that a run is on: this one, or one that `reins --host` reaches over SSH.
#pragma once

#include <QMetaType>
#include <QString>

namespace reins::app {

struct Host {
    QString name;  // in the user's SSH configuration; empty for this machine

    bool is_local() const { return name.isEmpty(); }
    bool operator==(const Host&) const = default;
};

}  // namespace reins::app

Q_DECLARE_METATYPE(reins::app::Host)
