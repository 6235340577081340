// Beside the form: the verdict, over the plan, the data and the reward probe.
#pragma once

#include <QWidget>

class QStackedWidget;
class QTabBar;

namespace reins::app {
class ConfigDraft;
class DryRun;
struct Imported;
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

    // From its top.
    void show_page(Page page);
    // Also takes the focus there.
    void go_to_page(Page page);
    void show_import(const app::Imported& imported);
    void forget_import();

private:
    QTabBar* tabs_;
    QStackedWidget* pages_;
    SideCard* import_;
    QWidget* probe_;
};

}  // namespace reins::ui
