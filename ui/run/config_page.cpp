#include "ui/run/config_page.h"

#include <QPlainTextEdit>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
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

    QLabel* caption = make_paragraph({}, "muted");
    const auto show_caption = [caption, &run] {
        const QString trainer = run.status() ? app::one_line(app::qt(run.status()->watched)) : QString();
        caption->setText(trainer.isEmpty()
                             ? QString("Every setting, with the defaults filled in.")
                             : QString("The main settings of %1, under their Reins names. All of its "
                                       "arguments are in trainer.json, in the run's folder.")
                                   .arg(trainer));
    };
    connect(&run, &app::AttachedRun::status_changed, caption, show_caption);
    show_caption();

    QHBoxLayout* row = make_row();
    row->addWidget(caption, 1);
    row->addWidget(copy);
    QVBoxLayout* column = make_column(this, {kPageMargin, kGap, kPageMargin, 16});
    column->addLayout(row);
    column->addWidget(text, 1);
    setFocusProxy(text);
}

}  // namespace reins::ui
