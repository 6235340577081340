// Renames, annotates, tags, unlists or trashes a listed run by calling `reins` on its host.
#pragma once

#include <QObject>

#include "app/window/run_list.h"

class QWidget;

namespace reins::ui {

class RunListActions : public QObject {
    Q_OBJECT

public:
    // `parent` is also the parent of the dialogs.
    RunListActions(app::RunList& runs, QWidget* parent);

    void ask_for_label(const app::ListedRun& run);
    // Edits the tags that all of the runs have. Each run keeps its other tags.
    void ask_for_tags(const std::vector<app::RunAddress>& runs);
    void ask_to_tag(const app::ListedRun& run) { ask_for_tags({run.address()}); }
    void overlay_sweep(const app::ListedRun& run) { runs_.check_only(runs_.runs_of_sweep(run.sweep)); }
    void ask_to_trash(const app::ListedRun& run);
    void forget(const app::ListedRun& run);

signals:
    void refused(const QString& message);
    void removed(const reins::app::RunAddress& address);

private:
    // If the command fails, the error message starts with `failure`.
    void call(const app::Host& host, const QStringList& arguments, const QString& failure,
              const std::function<void(const QString& output)>& done);
    // One run at a time, up to the first that fails.
    void change_tags(std::vector<app::RunAddress> runs, const QStringList& added, const QStringList& removed);
    void confirm_trash(const app::ListedRun& run, const QString& uses);

    app::RunList& runs_;
    QWidget* parent_;
};

}  // namespace reins::ui
