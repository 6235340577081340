#include "ui/editor/open_button.h"

#include <QMenu>

#include "app/backend/background.h"
#include "app/widgets/formatting.h"
#include "app/window/run_list.h"
#include "schema/config/config_file.h"
#include "ui/theme/icon.h"

namespace reins::ui {

OpenButton::OpenButton() : QPushButton(make_icon(Icon::Down, ColorRole::Muted), "Open") {
    setObjectName("open");
    setFocusPolicy(Qt::TabFocus);
    auto* menu = new QMenu(this);
    setMenu(menu);
    menu->addAction("A configuration file…", this, &OpenButton::file_requested);
    menu->addAction("Import from TRL, trlX or Accelerate…", this, &OpenButton::import_requested);
    QMenu* runs = menu->addMenu("Clone a run");
    runs->setObjectName("runs to clone");
    runs->addAction("Reading the runs…")->setEnabled(false);
    connect(menu, &QMenu::aboutToShow, this, [this, runs] { list_runs_in(runs); });
    menu->addSeparator();
    QAction* title = menu->addAction("Presets");
    title->setEnabled(false);
    app::in_background(
        this, presets,
        [this, menu](const std::vector<Preset>& all) {
            for (const Preset& preset : all) {
                menu->addAction(app::qt(preset.name + "  ·  " + preset.title), this,
                                [this, name = app::qt(preset.name)] { emit preset_selected(name); });
            }
        },
        [title](const QString&) { title->setText("The presets cannot be read"); });
}

void OpenButton::list_runs_in(QMenu* menu) {
    app::in_background(this, app::list_runs, [this, menu](const std::vector<app::ListedRun>& runs) {
        menu->clear();
        if (runs.empty()) menu->addAction("No runs yet")->setEnabled(false);
        for (const app::ListedRun& run : runs) {
            const QString title = run.name() + "  ·  " + app::qt(to_string(run.status.state));
            menu->addAction(app::one_line(title).replace('&', "&&"), this,
                            [this, folder = run.folder] { emit run_selected(folder); });
        }
    });
}

}  // namespace reins::ui
