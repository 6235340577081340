#include "ui/conversation/conversation_text.h"

#include <QKeyEvent>
#include <QMenu>
#include <QPainter>
#include <QScrollBar>
#include <algorithm>

#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

using CallCard = app::ConversationLayout::Card;

QTextCharFormat conversation_format(app::ConversationLayout::Style style) {
    using Style = app::ConversationLayout::Style;
    const Colors& c = colors();
    const auto format = [](const QColor& color, double scale, QFont::Weight weight = QFont::Normal) {
        QTextCharFormat made;
        made.setFont(scaled_font(scale, weight));
        made.setForeground(color);
        return made;
    };
    switch (style) {
        case Style::Heading:
            return format(c.muted, 1, QFont::DemiBold);
        case Style::Name:
            return format(c.text, 1, QFont::DemiBold);
        case Style::Warning:
            return format(c.warning, 1, QFont::DemiBold);
        case Style::Failure:
            return format(c.danger, 1, QFont::DemiBold);
        case Style::Arrow:
            return format(c.muted, 1.25);  // also pads its line, since the view has no paragraph margins
        case Style::Gap:
            return format(c.muted, 0.7);
        default:
            return format(c.muted, 1);
    }
}

}  // namespace

ConversationText::ConversationText(const QString& name) : TokenText(name) {
    connect(&Theme::instance(), &Theme::changed, this, &ConversationText::apply_styles);
    connect(this, &QPlainTextEdit::cursorPositionChanged, this, [this] {
        if (conversation_) viewport()->update();
    });
}

void ConversationText::set_response(const QString& response, const app::TokenStats& stats,
                                    app::SharedConversation conversation) {
    if (conversation != conversation_) {
        conversation_ = std::move(conversation);
        layout_ = {};
        calls_.clear();
        unfolded_.clear();
        for (size_t turn = 0; conversation_ && turn < conversation_->turns.size(); ++turn) {
            for (const app::ConversationCall& call : conversation_->turns[turn].calls) {
                calls_.push_back(&call);
                unfolded_.push_back(call.is_short());
            }
        }
        viewport()->setMouseTracking(true);
        viewport()->setCursor(Qt::IBeamCursor);
    }
    TokenText::set_response(response, conversation_ ? conversation_->policy_tokens(stats) : stats);
}

void ConversationText::show_text() {
    // New text would inherit the style at the cursor.
    if (currentCharFormat() != QTextCharFormat()) {
        moveCursor(QTextCursor::Start);
        setCurrentCharFormat({});
    }
    if (!conversation_) return TokenText::show_text();
    layout_ =
        app::lay_out_conversation(*conversation_, is_colored() ? stats().texts : QStringList(), unfolded_);
    set_pieces_with_tokens(std::exchange(layout_.pieces, {}), std::exchange(layout_.token_pieces, {}));
    apply_styles();
}

void ConversationText::apply_styles() {
    if (layout_.styled.empty()) return;
    QTextCursor cursor(document());
    cursor.beginEditBlock();
    for (const auto& [piece, style] : layout_.styled) {
        const int start = shown().starts[piece];
        const int end = shown().starts[piece + 1];
        cursor.setPosition(start);
        // A line break's format would pass to an empty line after it.
        cursor.setPosition(end > start && shown().ends_line_at(end - 1) ? end - 1 : end,
                           QTextCursor::KeepAnchor);
        cursor.setCharFormat(conversation_format(style));
    }
    cursor.endEditBlock();
}

QRectF ConversationText::area_of(const std::vector<Line>& lines, int begin_piece, int end_piece) const {
    QRectF area;
    for (const Line& line : lines) {
        if (line.start >= shown().starts[begin_piece] && line.start < shown().starts[end_piece])
            area |=
                QRectF(2, line.origin.y() + line.layout.y(), viewport()->width() - 4, line.layout.height());
    }
    return area;
}

QRectF ConversationText::heading_of(int call) const {
    return area_of(visible_lines(), layout_.cards.at(call).begin, layout_.cards.at(call).body);
}

int ConversationText::call_at(int position) const {
    const auto card = std::ranges::upper_bound(
        layout_.cards, position, {}, [this](const CallCard& each) { return shown().starts[each.end]; });
    return card != layout_.cards.end() && shown().starts[card->begin] <= position
               ? static_cast<int>(card - layout_.cards.begin())
               : -1;
}

int ConversationText::heading_at(const QPointF& point) const {
    if (layout_.cards.empty()) return -1;
    const int call = call_at(cursorForPosition(point.toPoint()).position());
    return call >= 0 && heading_of(call).contains(point) ? call : -1;
}

void ConversationText::paintEvent(QPaintEvent* event) {
    const std::vector<Line> lines = layout_.cards.empty() ? std::vector<Line>() : visible_lines();
    if (!lines.empty()) {
        const Colors& c = colors();
        const int current = hasFocus() ? call_at(textCursor().position()) : -1;
        QPainter painter(viewport());
        painter.setRenderHint(QPainter::Antialiasing);
        for (int call = 0; call < std::ssize(layout_.cards); ++call) {
            const CallCard& card = layout_.cards[call];
            if (shown().starts[card.end] <= lines.front().start) continue;
            if (shown().starts[card.begin] >= lines.back().end) break;
            const QColor tint = card.has_failed ? c.danger : c.muted;
            painter.setPen(call == current ? c.accent : blend(tint, c.surface, 0.25));
            painter.setBrush(blend(tint, c.surface, 0.07));
            painter.drawRoundedRect(area_of(lines, card.begin, card.end).adjusted(0.5, -2.5, -0.5, 2.5), 5,
                                    5);
            if (const QRectF result = area_of(lines, card.result, card.end);
                !result.isEmpty() && shown().starts[card.result] > lines.front().start)
                painter.fillRect(QRectF(result.left() + 1, result.top(), result.width() - 2, 1),
                                 blend(tint, c.surface, 0.2));
        }
    }
    TokenText::paintEvent(event);
}

void ConversationText::go_to_call(int call) {
    QTextCursor cursor = textCursor();
    cursor.setPosition(shown().starts[layout_.cards.at(call).begin]);
    setTextCursor(cursor);
    set_current(-1);
    const CallCard& card = layout_.cards.at(call);
    setAccessibleDescription(
        shown().original(shown().starts[card.begin], shown().starts[card.body]).mid(2).trimmed() +
        (unfolded_[call] ? ", unfolded" : ", folded"));
}

void ConversationText::step_to_call(bool forwards) {
    const auto start = [this](const CallCard& card) { return shown().starts[card.begin]; };
    const int position = textCursor().position();
    const auto next = forwards ? std::ranges::upper_bound(layout_.cards, position, {}, start)
                               : std::ranges::lower_bound(layout_.cards, position, {}, start);
    const auto call = static_cast<int>(next - layout_.cards.begin()) - (forwards ? 0 : 1);
    go_to_call(std::clamp(call, 0, static_cast<int>(layout_.cards.size()) - 1));
}

// Keeps the call's heading where it is on the screen.
void ConversationText::refold(int call) {
    const QRectF before = heading_of(call);
    show_text();
    go_to_call(call);
    if (before.isEmpty()) return;
    // The view scrolls by lines, and estimates the number of those that it has not laid out.
    QScrollBar* bar = verticalScrollBar();
    while (bar->value() < bar->maximum() && heading_of(call).top() > before.top() + 1)
        bar->setValue(bar->value() + 1);
    ensureCursorVisible();
    while (bar->value() > 0 && heading_of(call).top() < before.top() - 1 && !heading_of(call).isEmpty())
        bar->setValue(bar->value() - 1);
    ensureCursorVisible();
}

void ConversationText::toggle(int call) {
    unfolded_[call] = !unfolded_[call];
    refold(call);
}

void ConversationText::set_all_unfolded(bool unfolded) {
    unfolded_.assign(unfolded_.size(), unfolded);
    if (const int call = call_at(textCursor().position()); call >= 0) return refold(call);
    show_text();
    set_current(-1);
}

void ConversationText::reveal(const QString& text) {
    int first = -1;
    for (int call = 0; !text.isEmpty() && call < std::ssize(calls_); ++call) {
        if (!calls_[call]->contains(text)) continue;
        unfolded_[call] = true;
        if (first < 0) first = call;
    }
    if (first < 0) return;
    show_text();
    go_to_call(first);
    const auto match = static_cast<int>(
        shown().text.indexOf(text, shown().starts[layout_.cards[first].body], Qt::CaseInsensitive));
    if (match < 0) return;
    QTextCursor cursor = textCursor();
    cursor.setPosition(match);
    cursor.setPosition(match + static_cast<int>(text.size()), QTextCursor::KeepAnchor);
    setTextCursor(cursor);
}

void ConversationText::keyPressEvent(QKeyEvent* event) {
    const QString typed = layout_.cards.empty() ? QString() : event->text();
    const int call = call_at(textCursor().position());
    if (typed == "[" || typed == "]") return step_to_call(typed == "]");
    if (typed == "+" || typed == "-") return set_all_unfolded(typed == "+");
    if ((typed == " " || typed == "\r") && call >= 0) return toggle(call);
    TokenText::keyPressEvent(event);
}

void ConversationText::mouseMoveEvent(QMouseEvent* event) {
    TokenText::mouseMoveEvent(event);
    if (conversation_)
        viewport()->setCursor(heading_at(event->position()) >= 0 ? Qt::PointingHandCursor : Qt::IBeamCursor);
}

void ConversationText::mouseReleaseEvent(QMouseEvent* event) {
    TokenText::mouseReleaseEvent(event);
    if (event->button() != Qt::LeftButton || textCursor().hasSelection()) return;
    if (const int call = heading_at(event->position()); call >= 0) toggle(call);
}

// The second of two quick clicks on a heading folds too, instead of selecting a word.
void ConversationText::mouseDoubleClickEvent(QMouseEvent* event) {
    if (heading_at(event->position()) < 0) TokenText::mouseDoubleClickEvent(event);
}

void ConversationText::contextMenuEvent(QContextMenuEvent* event) {
    if (layout_.cards.empty()) return TokenText::contextMenuEvent(event);
    QMenu* menu = createStandardContextMenu();
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addSeparator();
    menu->addAction("Next call\t]", this, [this] { step_to_call(true); });
    menu->addAction("Previous call\t[", this, [this] { step_to_call(false); });
    if (const int call = call_at(textCursor().position()); call >= 0) {
        menu->addAction(unfolded_[call] ? "Fold the call\tSpace" : "Unfold the call\tSpace", this,
                        [this, call] {
                            if (call < std::ssize(layout_.cards)) toggle(call);
                        });
    }
    menu->addAction("Unfold all calls\t+", this, [this] { set_all_unfolded(true); });
    menu->addAction("Fold all calls\t-", this, [this] { set_all_unfolded(false); });
    menu->popup(event->globalPos());
}

}  // namespace reins::ui
