// The Configuration tab: the run's config.json.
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
    void copy_requested();
};

}  // namespace reins::ui
