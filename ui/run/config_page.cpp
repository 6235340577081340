#include "ui/run/config_page.h"

#include <QPlainTextEdit>

#include "app/run/attached_run.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/json_highlighter.h"

namespace reins::ui {

ConfigPage::ConfigPage(app::AttachedRun& run) {
    QPlainTextEdit* text = make_text_view("Configuration");
    highlight_json(text);
    connect(&run, &app::AttachedRun::config_changed, text,
            [text, &run] { text->setPlainText(run.config_text()); });
    QPushButton* copy = make_button("New run from this");
    connect(copy, &QPushButton::clicked, this, &ConfigPage::copy_requested);

    QHBoxLayout* row = make_row();
    row->addWidget(make_paragraph("Every setting, with the defaults filled in.", "muted"), 1);
    row->addWidget(copy);
    QVBoxLayout* column = make_column(this, {kPageMargin, kGap, kPageMargin, 16});
    column->addLayout(row);
    column->addWidget(text, 1);
    setFocusProxy(text);
}

}  // namespace reins::ui
