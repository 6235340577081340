#include "ui/samples/export_button.h"

#include <QFileDialog>
#include <QMenu>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/samples/sample_table_view.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/save_dialog.h"

namespace reins::ui {

ExportButton::ExportButton(app::AttachedRun& run, const SampleTableView& rows, Banner& outcome)
    : run_(run), rows_(rows), outcome_(outcome) {
    setObjectName("export samples");
    setFocusPolicy(Qt::TabFocus);
    setAutoDefault(true);
    setMenu(new QMenu(this));
    connect(menu(), &QMenu::aboutToShow, this, &ExportButton::fill_menu);
    connect(&run.samples(), &app::SampleTable::results_changed, this, &ExportButton::show_state);
    show_state();
}

// Captures the rows now, since the run may add samples while the user picks a file.
void ExportButton::fill_menu() {
    using Format = app::SampleExportRequest::Format;
    menu()->clear();
    if (export_ != nullptr) {
        menu()->addAction("Cancel the export", this, [this] {
            if (export_ != nullptr) export_->cancel();
            export_.clear();
            show_state();
        });
        return;
    }
    const app::SampleTable& samples = run_.samples();
    for (const bool selected : {true, false}) {
        const int64_t count = selected ? rows_.selected_count() : samples.rowCount();
        const QString what = count == 0                             ? "Selected samples"
                             : selected                             ? app::counted(count, "selected sample")
                             : samples.shown().filter.matches_all() ? "All " + app::counted(count, "sample")
                                                                    : app::counted(count, "matching sample");
        for (const Format format : {Format::Csv, Format::JsonLines}) {
            app::SampleExportRequest request{run_.host(), run_.folder(), samples.shown(), {}, format, {}};
            if (selected) request.rows = rows_.selected_rows();
            menu()
                ->addAction(what + (format == Format::Csv ? " as CSV…" : " as JSON Lines…"), this,
                            [this, request, count] { ask_for_file(request, count); })
                ->setEnabled(count > 0 && !samples.is_searching());
        }
        if (selected) menu()->addSeparator();
    }
}

void ExportButton::ask_for_file(app::SampleExportRequest request, int64_t count) {
    const bool csv = request.format == app::SampleExportRequest::Format::Csv;
    QFileDialog* dialog =
        make_save_dialog(this, "Export " + app::counted(count, "sample"),
                         run_.name().replace('/', '-') + (csv ? "-samples.csv" : "-samples.jsonl"),
                         csv ? "CSV (*.csv)" : "JSON Lines (*.jsonl)");
    connect(dialog, &QFileDialog::fileSelected, this,
            [this, request = std::move(request), count](const QString& file) mutable {
                request.file = file;
                if (file.endsWith(".csv")) request.format = app::SampleExportRequest::Format::Csv;
                if (file.endsWith(".jsonl")) request.format = app::SampleExportRequest::Format::JsonLines;
                start(request, count);
            });
    dialog->open();
}

void ExportButton::start(const app::SampleExportRequest& request, int64_t count) {
    outcome_.show_message({});
    export_ = new app::SampleExport(request);
    connect(
        export_, &app::SampleExport::ended, this, [this, file = request.file, count](const QString& failure) {
            if (failure.isEmpty()) {
                outcome_.show_message(QString("Exported %1 to %2").arg(app::counted(count, "sample"), file),
                                      Banner::Level::Done);
            } else {
                outcome_.show_message(QString("%1 was not written: %2").arg(file, failure));
            }
            export_.clear();
            show_state();
        });
    show_state();
}

void ExportButton::show_state() {
    setText(export_ != nullptr ? "Exporting…" : "Export");
    setEnabled(export_ != nullptr || run_.samples().rowCount() > 0);
}

}  // namespace reins::ui
