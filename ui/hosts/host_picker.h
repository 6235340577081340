// The form's "Run on" row: the host, and what will be copied to it. Hidden while there are no hosts.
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

class HostPicker : public QWidget {
public:
    HostPicker(app::ConfigDraft& draft, const app::HostList& hosts);

private:
    void show_hosts();
    void show_copies();

    app::ConfigDraft& draft_;
    const app::HostList& hosts_;
    QComboBox* combo_;
    QLabel* copies_;
    QStringList names_;
    QTimer debounce_timer_;
    int last_request_id_ = 0;
};

}  // namespace reins::ui
