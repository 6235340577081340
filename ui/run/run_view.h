// The view of one run: a header above its tabs.
#pragma once

#include <QMap>
#include <QWidget>
#include <array>
#include <optional>

#include "app/editor/finished_runs.h"

class QTabWidget;

namespace reins::app {
class AttachedRun;
struct CurveOptions;
}  // namespace reins::app

namespace reins::ui {

class AlertBanner;
class Banner;
class SamplesPage;

class RunView : public QWidget {
    Q_OBJECT

public:
    enum Tab { Curves, Samples, Prompts, Checkpoints, Ranks, Configuration, Log };
    static constexpr std::array kTabTitles = {"Curves", "Samples",       "Prompts", "Checkpoints",
                                              "Ranks",  "Configuration", "Log"};

    // `run` and `options` must outlive the view.
    RunView(app::AttachedRun& run, app::CurveOptions& options, const QList<QAction*>& actions);

    void show_tab(int tab);
    void find_samples();
    void list_alerts();
    void train_longer();
    void export_model();
    // Opens the live change dialog with the focus on `setting`.
    void adjust(const QString& setting = {});
    // Shows the Curves tab and pins the cursor at `step`. Also scrolls to the plot of `metric`, if given.
    void show_step_on_curves(int step, const QString& metric = {});
    // Like show_tab(), but does not move the focus.
    void restore_tab(int tab);
    void show_rising_phrases();
    void explain_step(int step);

signals:
    void copy_requested();
    // Requests a fork from the last checkpoint before `step`.
    void fork_requested(int step);
    // Requests a fork that skips these rows of the training data. It starts from the last checkpoint before
    // step `before`, or from the latest checkpoint if that is empty.
    void fork_without_requested(const QList<qint64>& rows, std::optional<int> before);
    // Requests a fork from the latest checkpoint, with these weights by reward name.
    void fork_with_weights_requested(const QMap<QString, double>& weights);
    void tab_shown(int tab);
    void follow_up_requested(const reins::app::FollowUp& follow_up);

private:
    void connect_alerts();
    void show_diagnosis();

    app::AttachedRun& run_;
    Banner* diagnosis_;
    AlertBanner* alerts_;
    Banner* outcome_;  // shows the result of a command
    QTabWidget* tabs_;
    SamplesPage* samples_;
};

}  // namespace reins::ui
