// One run: its header over its five tabs.
#pragma once

#include <QWidget>
#include <array>

#include "app/editor/finished_runs.h"

class QTabWidget;

namespace reins::app {
class AttachedRun;
struct CurveChoices;
}  // namespace reins::app

namespace reins::ui {

class AlertBanner;
class Banner;
class SamplesPage;

class RunView : public QWidget {
    Q_OBJECT

public:
    enum Tab { Curves, Samples, Ranks, Configuration, Log };
    static constexpr std::array kTabTitles = {"Curves", "Samples", "Ranks", "Configuration", "Log"};

    // `run` and `choices` must outlive the view.
    RunView(app::AttachedRun& run, app::CurveChoices& choices, const QList<QAction*>& actions);

    void show_tab(int tab);
    void find_samples();
    void list_alerts();
    // Asks for a live change, beginning at that setting.
    void adjust(const QString& setting = {});
    // Goes to the curves and pins the cursor at the step. With a metric, also goes to its plot.
    void show_step_on_curves(int step, const QString& metric = {});
    // As show_tab(), but the focus stays where it is.
    void restore_tab(int tab);
    void show_rising_phrases();

signals:
    void copy_wanted();
    // From the last checkpoint before that step.
    void fork_wanted(int step);
    void tab_shown(int tab);
    void follow_up_wanted(const reins::app::FollowUp& follow_up);

private:
    void connect_alerts();
    void show_diagnosis();

    app::AttachedRun& run_;
    Banner* diagnosis_;
    AlertBanner* alerts_;
    Banner* outcome_;  // of a command
    QTabWidget* tabs_;
    SamplesPage* samples_;
};

}  // namespace reins::ui
