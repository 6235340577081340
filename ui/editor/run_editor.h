// New run: the form and its preflight, with Open, Save and Start.
#pragma once

#include <QWidget>

#include "contract/json.h"

class QPushButton;

namespace reins::app {
class ConfigDraft;
class Preflight;
}  // namespace reins::app

namespace reins::ui {

class Banner;
class SettingsForm;
class TextLine;

class RunEditor : public QWidget {
    Q_OBJECT

public:
    RunEditor();

    // `complaint` is shown over the form once the configuration is in it.
    void open(const QString& file_or_preset, const QString& complaint = {});
    // `origin` says in a few words where the document comes from.
    void begin(Json document, const QString& origin);
    void save(const QString& file);
    void ask_to_open();
    void ask_to_save();
    void start();
    bool has_unsaved_changes() const { return unsaved_; }

signals:
    void opened();
    void saved();
    void started(const QString& folder);

private:
    QLayout* make_header();
    QPushButton* make_preset_button();

    app::ConfigDraft* draft_;
    app::Preflight* preflight_;
    SettingsForm* form_;
    Banner* banner_;
    TextLine* origin_;
    QPushButton* start_;
    QString file_;  // where it was last saved
    int openings_ = 0;
    bool unsaved_ = false;
};

}  // namespace reins::ui
