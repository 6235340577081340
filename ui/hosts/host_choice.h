// The form's "Run on": the machine, and what is copied to it. It is hidden while there is nothing to choose.
#pragma once

#include <QTimer>
#include <QWidget>

class QComboBox;
class QLabel;

namespace reins::app {
class ConfigDraft;
class HostList;
}  // namespace reins::app

namespace reins::ui {

class HostChoice : public QWidget {
public:
    HostChoice(app::ConfigDraft& draft, const app::HostList& hosts);

private:
    void show_hosts();
    void show_copies();

    app::ConfigDraft& draft_;
    const app::HostList& hosts_;
    QComboBox* choice_;
    QLabel* copies_;
    QStringList names_;
    QTimer pause_;
    int notes_asked_ = 0;
};

}  // namespace reins::ui
