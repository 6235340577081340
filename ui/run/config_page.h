// The Configuration tab: every setting of the run, as its config.json has them.
#pragma once

#include <QWidget>

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class ConfigPage : public QWidget {
    Q_OBJECT

public:
    explicit ConfigPage(app::AttachedRun& run);

signals:
    void copy_wanted();
};

}  // namespace reins::ui
