// New run: the form and its preflight, with the ways to open, save, try, queue and start.
#pragma once

#include <QWidget>

#include "base/json/json.h"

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
class TextLine;

class RunEditor : public QWidget {
    Q_OBJECT

public:
    explicit RunEditor(const app::HostList& hosts);

    // `complaint` is shown over the form once the configuration is in it.
    void open(const QString& file_or_preset, const QString& complaint = {});
    // `origin` says in a few words where the document comes from.
    void begin(Json document, const QString& origin);
    void clone(const QString& run_folder);
    // Start then forks, until another configuration is opened.
    void fork(const app::ForkPlan& plan);
    void import_files(const QStringList& files);
    void save(const QString& file);
    void ask_to_open();
    void ask_to_import();
    void ask_to_save();
    void check_in_full();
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
    void started(const QString& folder);

private:
    QLayout* make_header();
    void open_as(const QString& file_or_preset, const QString& origin, const QString& complaint);
    void show_buttons();
    void show_problems();
    bool is_fork() const;
    // If not, these say why after `refusal`, and go to the place.
    bool has_valid_json(const QString& refusal);
    bool can_launch(const QString& refusal);

    app::ConfigDraft* draft_;
    app::Preflight* preflight_;
    app::DryRun* dry_run_;
    DraftPane* pane_;
    PreflightPanel* panel_;
    Banner* banner_;
    QWidget* host_choice_;
    ForkStrip* fork_;
    QLabel* title_;
    TextLine* origin_;
    QPushButton* try_;
    QPushButton* queue_;
    QPushButton* start_;
    QPushButton* busy_ = nullptr;  // the one of the last two whose command is under way
    QString file_;                 // where it was last saved
    QString fork_origin_;          // the draft is a fork while it has this origin, so Undo leaves and returns
    Json kept_;                    // the document as it was opened, or last saved, queued or started
    int openings_ = 0;
};

}  // namespace reins::ui
