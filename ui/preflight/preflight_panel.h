// The panel beside the form: the check's result above the Plan, Data and Rewards pages.
#pragma once

#include <QWidget>
#include "schema/replies/import_reply.h"

class QStackedWidget;
class QTabBar;

namespace reins::app {
class ConfigDraft;
class DryRun;
class Preflight;
}  // namespace reins::app

namespace reins::ui {

class DraftPane;
class SideCard;

class PreflightPanel : public QWidget {
    Q_OBJECT

public:
    enum class Page { Plan, Data, Rewards };

    PreflightPanel(app::ConfigDraft& draft, app::Preflight& preflight, app::DryRun& dry_run, DraftPane& pane);

    // Shows the page, scrolled to the top.
    void show_page(Page page);
    // Like show_page(), and also focuses the page.
    void go_to_page(Page page);
    void show_import(const Imported& imported);
    void clear_import();

private:
    QTabBar* tabs_;
    QStackedWidget* pages_;
    SideCard* import_;
    QWidget* probe_;
};

}  // namespace reins::ui
