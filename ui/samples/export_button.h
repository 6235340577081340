// Exports the selected rows or all search results as CSV or JSON Lines.
#pragma once

#include <QPointer>
#include <QPushButton>

#include "app/samples/sample_export.h"

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class Banner;
class SampleTableView;

class ExportButton : public QPushButton {
    Q_OBJECT

public:
    // `outcome` shows the result of each export.
    ExportButton(app::AttachedRun& run, const SampleTableView& rows, Banner& outcome);

private:
    void fill_menu();
    void ask_for_file(app::SampleExportRequest request, int64_t count);
    void start(const app::SampleExportRequest& request, int64_t count);
    void show_state();

    app::AttachedRun& run_;
    const SampleTableView& rows_;
    Banner& outcome_;
    QPointer<app::SampleExport> export_;
};

}  // namespace reins::ui
