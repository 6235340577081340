// The top of the run view: name, state, what the run trains, progress and the run's buttons.
#pragma once

#include <QWidget>

class QLabel;
class QProgressBar;
class QPushButton;

namespace reins {
struct ForkOrigin;
}

namespace reins::app {
class AttachedRun;
struct ListedRun;
}  // namespace reins::app

namespace reins::ui {

class StateBadge;
class ElidedLabel;

class RunHeader : public QWidget {
    Q_OBJECT

public:
    // `follow_up` is shown once the run has ended with a checkpoint.
    RunHeader(app::AttachedRun& run, const QList<QAction*>& actions, QWidget* follow_up);

    // The parent's name is a link, unless `parent` is null because it is no longer listed.
    void show_origin(const ForkOrigin& origin, const app::ListedRun* parent);

signals:
    void parent_requested(const QString& folder);

private:
    QLayout* make_description();
    void show_status();

    app::AttachedRun& run_;
    QWidget* follow_up_;
    QList<QWidget*> buttons_;
    QLabel* name_;
    QLabel* watched_;  // replaces the buttons
    StateBadge* state_;
    ElidedLabel* summary_;
    QProgressBar* progress_;
    QLabel* forked_from_ = nullptr;
    QPushButton* parent_link_ = nullptr;
    QLabel* forked_at_ = nullptr;
    QString parent_folder_;
};

}  // namespace reins::ui
