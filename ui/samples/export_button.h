// Export: the selected rows or the whole search, as CSV or JSON Lines.
#pragma once

#include <QPointer>
#include <QPushButton>

#include "app/samples/sample_export.h"

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class Banner;
class SampleRows;

class ExportButton : public QPushButton {
    Q_OBJECT

public:
    // `outcome` is where it tells how an export ended.
    ExportButton(app::AttachedRun& run, const SampleRows& rows, Banner& outcome);

private:
    void list_choices();
    void ask_for_file(app::ExportOrder order, int64_t count);
    void start(const app::ExportOrder& order, int64_t count);
    void show_state();

    app::AttachedRun& run_;
    const SampleRows& rows_;
    Banner& outcome_;
    QPointer<app::SampleExport> export_;
};

}  // namespace reins::ui
