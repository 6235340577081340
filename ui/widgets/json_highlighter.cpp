#include "ui/widgets/json_highlighter.h"

#include <QPlainTextEdit>
#include <QRegularExpression>
#include <QSyntaxHighlighter>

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

void highlight_json(QPlainTextEdit* text) {
    text->setFont(fixed_font());
    auto* highlighter = new KeyHighlighter(text->document());
    QObject::connect(&Theme::instance(), &Theme::changed, highlighter, &QSyntaxHighlighter::rehighlight);
}

}  // namespace reins::ui
