#include "ui/samples/export_button.h"

#include <QFileDialog>
#include <QMenu>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/samples/sample_rows.h"
#include "ui/widgets/banner.h"

namespace reins::ui {

ExportButton::ExportButton(app::AttachedRun& run, const SampleRows& rows, Banner& outcome)
    : run_(run), rows_(rows), outcome_(outcome) {
    setObjectName("export samples");
    setFocusPolicy(Qt::TabFocus);
    setAutoDefault(true);
    setMenu(new QMenu(this));
    connect(menu(), &QMenu::aboutToShow, this, &ExportButton::list_choices);
    connect(&run.samples(), &app::SampleTable::arranged, this, &ExportButton::show_state);
    show_state();
}

// The rows are those of this moment, however the run grows while a file is chosen.
void ExportButton::list_choices() {
    using Format = app::ExportOrder::Format;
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
        const QString what = count == 0                           ? "Selected samples"
                             : selected                           ? app::counted(count, "selected sample")
                             : samples.shown().filter.keeps_all() ? "All " + app::counted(count, "sample")
                                                                  : app::counted(count, "matching sample");
        for (const Format format : {Format::Csv, Format::JsonLines}) {
            app::ExportOrder order{run_.host(), run_.folder(), samples.shown(), {}, format, {}};
            if (selected) order.rows = rows_.selected_rows();
            menu()
                ->addAction(what + (format == Format::Csv ? " as CSV…" : " as JSON Lines…"), this,
                            [this, order, count] { ask_for_file(order, count); })
                ->setEnabled(count > 0 && !samples.is_searching());
        }
        if (selected) menu()->addSeparator();
    }
}

void ExportButton::ask_for_file(app::ExportOrder order, int64_t count) {
    const bool csv = order.format == app::ExportOrder::Format::Csv;
    auto* dialog = new QFileDialog(this, "Export " + app::counted(count, "sample"),
                                   run_.name().replace('/', '-') + (csv ? "-samples.csv" : "-samples.jsonl"),
                                   csv ? "CSV (*.csv)" : "JSON Lines (*.jsonl)");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(csv ? "csv" : "jsonl");
    connect(dialog, &QFileDialog::fileSelected, this,
            [this, order = std::move(order), count](const QString& file) mutable {
                order.file = file;
                if (file.endsWith(".csv")) order.format = app::ExportOrder::Format::Csv;
                if (file.endsWith(".jsonl")) order.format = app::ExportOrder::Format::JsonLines;
                start(order, count);
            });
    dialog->open();
}

void ExportButton::start(const app::ExportOrder& order, int64_t count) {
    outcome_.say({});
    export_ = new app::SampleExport(order);
    connect(export_, &app::SampleExport::ended, this,
            [this, file = order.file, count](const QString& failure) {
                if (failure.isEmpty()) {
                    outcome_.say(QString("Exported %1 to %2").arg(app::counted(count, "sample"), file),
                                 Banner::Level::Done);
                } else {
                    outcome_.say(QString("%1 was not written: %2").arg(file, failure));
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
