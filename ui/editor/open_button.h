// The Open button and its menu: open a file, import a job, clone a run or pick a preset.
#pragma once

#include <QPushButton>

namespace reins::ui {

class OpenButton : public QPushButton {
    Q_OBJECT

public:
    OpenButton();

signals:
    void file_requested();
    void import_requested();
    void preset_selected(const QString& name);
    void run_selected(const QString& folder);

private:
    void list_runs_in(QMenu* menu);
};

}  // namespace reins::ui
