// Pause, resume, adjust, checkpoint and stop, shared by the menu and the run's header.
#pragma once

#include <QAction>
#include <QTimer>

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class RunActions : public QObject {
    Q_OBJECT

public:
    explicit RunActions(QObject* parent);

    // Null while no run is shown.
    void attach(app::AttachedRun* run);
    QList<QAction*> all() const { return {pause_, adjust_, checkpoint_, stop_}; }

signals:
    void adjust_wanted();

private:
    bool offers_resume() const;
    void show_status();

    app::AttachedRun* run_ = nullptr;
    QAction* pause_;  // also resumes
    QAction* adjust_;
    QAction* checkpoint_;
    QAction* stop_;
    // Stop appears where Start was, and must not take the second click of a double click.
    QTimer just_attached_;
    bool has_seen_status_ = false;
};

}  // namespace reins::ui
