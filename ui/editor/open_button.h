// The Open button, whose menu has every way to begin: a file, an import, a run to clone, and the presets.
#pragma once

#include <QPushButton>

namespace reins::ui {

class OpenButton : public QPushButton {
    Q_OBJECT

public:
    OpenButton();

signals:
    void file_wanted();
    void import_wanted();
    void preset_chosen(const QString& name);
    void run_chosen(const QString& folder);

private:
    void list_runs_in(QMenu* menu);
};

}  // namespace reins::ui
