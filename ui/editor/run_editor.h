// The New run screen: the form and its preflight panel, with Open, Save, Dry run, Queue and Start.
#pragma once

#include <QWidget>

#include "base/json/json.h"
#include "base/problem.h"

class QLabel;
class QPushButton;

namespace reins::app {
class ConfigDraft;
class DryRun;
struct ForkPlan;
class HostList;
class Preflight;
}  // namespace reins::app

namespace reins::ui {

class Banner;
class DraftPane;
class ForkStrip;
class PreflightPanel;
class ElidedLabel;

class RunEditor : public QWidget {
    Q_OBJECT

public:
    explicit RunEditor(const app::HostList& hosts);

    // Empties the form. If it has unsaved changes, offers to instead. `basics` shows the short form.
    void new_run(bool basics = false);
    // `error` is shown above the form once the configuration has loaded.
    void open(const QString& file_or_preset, const QString& error = {});
    // `origin` says in a few words where the document comes from.
    void begin(Json document, const QString& origin, const QString& fork_parent = {});
    void clone(const QString& run_folder);
    // Makes Start fork the run, until another configuration is opened.
    void fork(const app::ForkPlan& plan);
    void import_files(const QStringList& files);
    void save(const QString& file);
    void ask_to_open();
    void ask_to_import();
    void ask_to_save();
    void ask_for_sweep();
    void run_full_check();
    void dry_run();
    void queue();
    void start();
    bool has_unsaved_changes() const;

    app::ConfigDraft& draft() const { return *draft_; }
    DraftPane& pane() const { return *pane_; }
    PreflightPanel& panel() const { return *panel_; }

signals:
    void opened();
    void saved();
    void queued();
    void sweep_queued();
    void started(const QString& folder);

private:
    QLayout* make_header();
    void open_as(const QString& file_or_preset, const QString& origin, const QString& error);
    void show_buttons();
    std::vector<Problem> more_problems() const;
    // Whether the form differs from what it last opened, saved or started.
    bool is_edited() const;
    void clear();
    // On failure, these show `error_prefix` followed by the reason, and reveal the problem.
    bool has_valid_json(const QString& error_prefix);
    bool can_launch(const QString& error_prefix);

    app::ConfigDraft* draft_;
    app::Preflight* preflight_;
    app::DryRun* dry_run_;
    DraftPane* pane_;
    PreflightPanel* panel_;
    Banner* banner_;
    Banner* unsaved_banner_;
    QWidget* host_picker_;
    ForkStrip* fork_;
    QLabel* title_;
    ElidedLabel* origin_;
    QPushButton* sweep_;
    QPushButton* dry_run_button_;
    QPushButton* queue_;
    QPushButton* start_;
    QPushButton* busy_ = nullptr;  // queue_ or start_, while its command is running
    QString file_;                 // where the draft was last saved
    Json clean_document_;          // the document as it was opened, or last saved, queued or started
    Json opened_document_;
    int last_load_id_ = 0;
};

}  // namespace reins::ui
