// The actions on the shown run, each enabled only when the run's state allows it.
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

    // Pass null while no run is shown.
    void attach(app::AttachedRun* run);
    QList<QAction*> all() const { return {pause_, adjust_, checkpoint_, stop_}; }
    QList<QAction*> model_actions() const { return {longer_, export_}; }
    // The Inspect menu connects these.
    QAction* explain() const { return explain_; }
    QAction* follow() const { return follow_; }
    QAction* chat() const { return chat_; }
    QAction* rescore() const { return rescore_; }
    QAction* blind() const { return blind_; }

signals:
    void adjust_requested();
    void longer_requested();
    void export_requested();

private:
    bool shows_resume() const;
    void show_status();
    void enable_inspection();

    app::AttachedRun* run_ = nullptr;
    QAction* pause_;  // also resumes
    QAction* adjust_;
    QAction* checkpoint_;
    QAction* stop_;
    QAction* longer_;
    QAction* export_;
    QAction* explain_;
    QAction* follow_;
    QAction* chat_;
    QAction* rescore_;
    QAction* blind_;
    // Briefly disables Stop, which appears where Start was and must not receive the second click of a double
    // click.
    QTimer just_attached_;
    bool has_seen_status_ = false;
};

}  // namespace reins::ui
