#include "ui/samples/sample_info_view.h"

#include <map>

#include "app/samples/sample_table.h"
#include "app/tokens/display_text.h"
#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

constexpr int kInfoLineWidth = SampleInfoView::kWidth - 42;  // inside the frame, the margins and a scroll bar
constexpr int kFieldIndent = 12;

QString displayed_value(const QString& text) {
    constexpr qsizetype max_length = 2000;
    QString start = app::DisplayText({text.left(max_length)}).text;
    if (text.size() <= max_length) return start;
    return start + "… and " + app::counted(text.size() - max_length, "more character") +
           ", which an export includes.";
}

}  // namespace

SampleInfoView::SampleInfoView() {
    setObjectName("Rewards and columns");
    setAccessibleName(objectName());
    setReadOnly(true);
    setUndoRedoEnabled(false);
    setTabChangesFocus(true);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setFixedWidth(kWidth);
    document()->setDocumentMargin(9);
    connect(&Theme::instance(), &Theme::changed, this, &SampleInfoView::write);
}

void SampleInfoView::show_sample(const app::Sample* sample) {
    sample_ = sample != nullptr ? std::optional(*sample) : std::nullopt;
    write();
}

void SampleInfoView::write() {
    clear();
    if (!sample_) return;
    const app::Sample& sample = *sample_;
    const bool generated = sample.origin == app::Origin::Generated;
    if (sample.origin == app::Origin::Example) {
        add("Loss", app::format_number(sample.loss), RowStyle::Total);
    } else {
        add("Reward", sample.reward ? app::format_number(sample.reward) : "not scored", RowStyle::Total);
    }
    if (sample.is_in_pair()) add("Pair margin", app::format_number(sample.margin));
    if (!sample.set.isEmpty()) add("Eval set", sample.set);
    for (const auto& [name, value] : sample.rewards) {
        add(name, app::format_number(value));
        for (const app::SampleColumn& column : sample.columns) {
            if (column.reward == name) add(column.name.mid(name.size() + 1), column.text, RowStyle::Field);
        }
    }
    if (generated) {
        add("Response", {}, RowStyle::Heading);
        add("KL, nats", app::format_number(sample.kl));
        add("Advantage", app::format_number(sample.advantage));
        add("Length", (sample.length ? app::counted(*sample.length, "token") : "not recorded") + ", " +
                          app::format_finish_reason(sample));
        if (sample.conversation) add_episode(*sample.conversation);
    } else {
        if (sample.kl) add("KL, nats", app::format_number(sample.kl));
        add("Length", sample.length ? app::counted(*sample.length, "token") : "not recorded");
        add("Rank", QString::number(sample.rank));
    }
    if (!sample.length)
        add("samples.token_share sets how many samples keep their tokens.", {}, RowStyle::Field);
    bool first = true;
    for (const app::SampleColumn& column : sample.columns) {
        if (!column.reward.isEmpty()) continue;
        if (std::exchange(first, false)) add("Columns", {}, RowStyle::Heading);
        add(column.name, column.text);
    }
    moveCursor(QTextCursor::Start);
}

void SampleInfoView::add_episode(const app::Conversation& conversation) {
    std::map<QString, std::pair<int, double>> by_tool;
    for (const app::ConversationTurn& turn : conversation.turns) {
        for (const app::ConversationCall& call : turn.calls) {
            if (call.name.isEmpty()) continue;
            ++by_tool[call.name].first;
            by_tool[call.name].second += call.seconds;
        }
    }
    add("Turns", QString::number(conversation.turns.size()));
    if (!by_tool.empty()) add("Calls", QString::number(conversation.call_count()));
    for (const auto& [name, total] : by_tool)
        add(app::one_line(name),
            app::counted(total.first, "call") +
                (total.second > 0 ? ", " + app::format_call_seconds(total.second) : ""),
            RowStyle::Field);
}

// A short value is right-aligned beside its name, and a long one goes below it.
void SampleInfoView::add(const QString& name, const QString& value, RowStyle style) {
    const bool strong = style == RowStyle::Heading || style == RowStyle::Total;
    const int indent = style == RowStyle::Field ? kFieldIndent : 0;
    QTextBlockFormat block;
    block.setLeftMargin(indent);
    block.setTopMargin(style == RowStyle::Heading ? 10 : 3);
    block.setTabPositions({QTextOption::Tab(kInfoLineWidth - indent, QTextOption::RightTab)});
    QTextCharFormat name_format;
    name_format.setFontWeight(strong ? QFont::DemiBold : QFont::Normal);
    QTextCharFormat value_format = name_format;
    if (!strong) name_format.setForeground(colors().muted);
    if (style == RowStyle::Field && name == "failure") value_format.setForeground(colors().danger);

    QTextCursor cursor(document());
    cursor.movePosition(QTextCursor::End);
    if (!document()->isEmpty()) {
        cursor.insertBlock();
    } else {
        block.setTopMargin(0);
    }
    cursor.setBlockFormat(block);
    cursor.insertText(displayed_value(name), name_format);
    if (value.isEmpty()) return;
    if (value == app::one_line(value) &&
        fontMetrics().horizontalAdvance(name + value) < kInfoLineWidth - indent - 24) {
        return cursor.insertText('\t' + displayed_value(value), value_format);
    }
    block = {};
    block.setLeftMargin(indent);
    cursor.insertBlock(block);
    cursor.insertText(displayed_value(value), value_format);
}

}  // namespace reins::ui
