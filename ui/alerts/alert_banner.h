// Shows a run's most important alert above its tabs, with buttons to investigate it and a list of the rest.
#pragma once

#include <QFrame>
#include <set>
#include <utility>

#include "app/run/run_records.h"

class QLabel;
class QMenu;
class QPushButton;

namespace reins::app {
class AttachedRun;
class RunAlerts;
}  // namespace reins::app

namespace reins::ui {

class AlertBanner : public QFrame {
    Q_OBJECT

public:
    explicit AlertBanner(app::AttachedRun& run);

    // The button that counts and lists the alerts, even after the banner is dismissed. The caller adds it to
    // a layout.
    QWidget* list_corner() const { return corner_; }
    void show_list();

signals:
    void curve_requested(int step, const QString& metric);
    void samples_requested(int step);
    void phrases_requested();
    void fork_requested(int step);
    void copy_requested();
    void change_requested(const QString& setting);

private:
    void on_alerts_changed();
    void show_alert(const app::RunEvent& alert);
    void update_buttons();
    void fill_list();

    app::AttachedRun& run_;
    app::RunAlerts* alerts_;
    app::RunEvent shown_;
    // The steps and texts of the alerts that have had their chance to be shown. Keeps a dismissed alert from
    // reappearing when the events are reread, such as after a lost connection.
    std::set<std::pair<int, QString>> considered_;
    QLabel* text_;
    QPushButton* step_;
    QPushButton* fork_;
    QPushButton* copy_;
    QPushButton* change_;
    QWidget* corner_;
    QPushButton* list_;
    QMenu* menu_;
};

}  // namespace reins::ui
