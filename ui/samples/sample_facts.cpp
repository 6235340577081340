#include "ui/samples/sample_facts.h"

#include "app/samples/sample_table.h"
#include "app/tokens/shown_text.h"
#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

constexpr int kFactsLine = SampleFacts::kWidth - 42;  // inside the frame, the margins and a scroll bar
constexpr int kFieldIndent = 12;

QString shown_fact(const QString& text) {
    constexpr qsizetype longest = 2000;
    QString start = app::ShownText({text.left(longest)}).text;
    if (text.size() <= longest) return start;
    return start + "… and " + app::counted(text.size() - longest, "more character") +
           ", which an export has.";
}

}  // namespace

SampleFacts::SampleFacts() {
    setObjectName("Rewards and columns");
    setAccessibleName(objectName());
    setReadOnly(true);
    setUndoRedoEnabled(false);
    setTabChangesFocus(true);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setFixedWidth(kWidth);
    document()->setDocumentMargin(9);
    connect(&Theme::instance(), &Theme::changed, this, &SampleFacts::write);
}

void SampleFacts::show_sample(const app::Sample* sample) {
    sample_ = sample != nullptr ? std::optional(*sample) : std::nullopt;
    write();
}

void SampleFacts::write() {
    clear();
    if (!sample_) return;
    const app::Sample& sample = *sample_;
    const bool generated = sample.origin == app::Origin::Generated;
    if (sample.origin == app::Origin::Example) {
        add("Loss", app::figure(sample.loss), Look::Total);
    } else {
        add("Reward", sample.reward ? app::figure(sample.reward) : "not scored", Look::Total);
    }
    if (sample.is_of_pair()) add("Margin of its pair", app::figure(sample.margin));
    if (!sample.set.isEmpty()) add("Held-out set", sample.set);
    for (const auto& [name, value] : sample.rewards) {
        add(name, app::figure(value));
        for (const app::SampleColumn& column : sample.columns) {
            if (column.reward == name) add(column.name.mid(name.size() + 1), column.text, Look::Field);
        }
    }
    if (generated) {
        add("Response", {}, Look::Heading);
        add("KL, nats", app::figure(sample.kl));
        add("Advantage", app::figure(sample.advantage));
        add("Length", (sample.length ? app::counted(*sample.length, "token") : "not recorded") + ", " +
                          app::finish_in_words(sample));
    } else {
        if (sample.kl) add("KL, nats", app::figure(sample.kl));
        add("Length", sample.length ? app::counted(*sample.length, "token") : "not recorded");
        add("Rank", QString::number(sample.rank));
    }
    if (!sample.length) add("samples.token_share sets how many samples keep their tokens.", {}, Look::Field);
    bool first = true;
    for (const app::SampleColumn& column : sample.columns) {
        if (!column.reward.isEmpty()) continue;
        if (std::exchange(first, false)) add("Columns", {}, Look::Heading);
        add(column.name, column.text);
    }
    moveCursor(QTextCursor::Start);
}

// A short value stands at the right of its name, and a long one under it.
void SampleFacts::add(const QString& name, const QString& value, Look look) {
    const bool strong = look == Look::Heading || look == Look::Total;
    const int indent = look == Look::Field ? kFieldIndent : 0;
    QTextBlockFormat block;
    block.setLeftMargin(indent);
    block.setTopMargin(look == Look::Heading ? 10 : 3);
    block.setTabPositions({QTextOption::Tab(kFactsLine - indent, QTextOption::RightTab)});
    QTextCharFormat name_format;
    name_format.setFontWeight(strong ? QFont::DemiBold : QFont::Normal);
    QTextCharFormat value_format = name_format;
    if (!strong) name_format.setForeground(colors().muted);
    if (look == Look::Field && name == "failure") value_format.setForeground(colors().danger);

    QTextCursor cursor(document());
    cursor.movePosition(QTextCursor::End);
    if (!document()->isEmpty()) {
        cursor.insertBlock();
    } else {
        block.setTopMargin(0);
    }
    cursor.setBlockFormat(block);
    cursor.insertText(shown_fact(name), name_format);
    if (value.isEmpty()) return;
    if (value == app::one_line(value) &&
        fontMetrics().horizontalAdvance(name + value) < kFactsLine - indent - 24) {
        return cursor.insertText('\t' + shown_fact(value), value_format);
    }
    block = {};
    block.setLeftMargin(indent);
    cursor.insertBlock(block);
    cursor.insertText(shown_fact(value), value_format);
}

}  // namespace reins::ui
