#include "ui/run/config_page.h"

#include <QPlainTextEdit>
#include <QRegularExpression>
#include <QSyntaxHighlighter>

#include "app/attached_run.h"
#include "ui/parts/basics.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

class KeyHighlighter : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

protected:
    void highlightBlock(const QString& line) override {
        static const QRegularExpression key(R"(^\s*"[^"]*":)");
        setFormat(0, static_cast<int>(key.match(line).capturedLength()), colors().accent);
    }
};

}  // namespace

ConfigPage::ConfigPage(app::AttachedRun& run) {
    QPlainTextEdit* text = make_text_view("Configuration");
    text->setFont(fixed_font());
    auto* highlighter = new KeyHighlighter(text->document());
    connect(&Theme::instance(), &Theme::changed, highlighter, &QSyntaxHighlighter::rehighlight);
    connect(&run, &app::AttachedRun::rewound, text, [text, &run] { text->setPlainText(run.config_text()); });
    QPushButton* copy = make_button("New run from this");
    connect(copy, &QPushButton::clicked, this, &ConfigPage::copy_wanted);

    QHBoxLayout* row = make_row();
    row->addWidget(make_paragraph("Every setting, with the defaults filled in.", "muted"), 1);
    row->addWidget(copy);
    QVBoxLayout* column = make_column(this, {kPageMargin, kGap, kPageMargin, 16});
    column->addLayout(row);
    column->addWidget(text, 1);
    setFocusProxy(text);
}

}  // namespace reins::ui
