// The newest alert over a run's tabs, with the ways to look into it, and the list of the earlier ones.
#pragma once

#include <QFrame>
#include <optional>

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

    // Counts the alerts and lists them, also after the banner is dismissed. The caller gives it a place.
    QWidget* list_corner() const { return corner_; }
    void show_list();

signals:
    void curve_wanted(int step, const QString& metric);
    void samples_wanted(int step);
    void phrases_wanted();
    void fork_wanted(int step);
    void change_wanted(const QString& setting);

private:
    void take_alerts();
    void show_alert(const app::RunEvent& alert);
    void offer_actions();
    void fill_list();

    app::AttachedRun& run_;
    app::RunAlerts* alerts_;
    app::RunEvent shown_;
    // So that reading the events again, as after a lost link, does not bring back a dismissed alert.
    std::optional<std::pair<int, QString>> newest_;
    QLabel* text_;
    QPushButton* step_;
    QPushButton* fork_;
    QPushButton* change_;
    QWidget* corner_;
    QPushButton* list_;
    QMenu* menu_;
};

}  // namespace reins::ui
