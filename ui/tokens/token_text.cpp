#include "ui/tokens/token_text.h"

#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"

namespace reins::ui {
namespace {

constexpr double kLineBreakWidth = 13;

}  // namespace

QColor token_color(double normalized) {
    constexpr double max_strength = 0.5;
    const Colors& c = colors();
    if (std::isnan(normalized)) return blend(c.muted, c.surface, max_strength);
    return blend(normalized < 0 ? c.accent : c.eval, c.surface, max_strength * std::abs(normalized));
}

void TokenText::set_response(const QString& response, app::TokenStats stats) {
    response_ = response;
    stats_ = std::move(stats);
    metric_.reset();
    painted_.clear();
    current_ = -1;
    if (stats_.size() == 0) show_text();
}

void TokenText::color_by(std::optional<app::TokenMetric> metric, const app::TokenScale& scale) {
    metric_ = metric && !stats_.of(*metric).empty() ? metric : std::nullopt;
    scale_ = scale;
    show_text();
    viewport()->setMouseTracking(true);
    viewport()->update();
    set_current(metric_ ? current_ : -1);
}

void TokenText::show_text() {
    std::vector<int> token_pieces(metric_ ? stats_.size() : 0);
    std::iota(token_pieces.begin(), token_pieces.end(), 0);
    set_pieces_with_tokens(metric_ ? stats_.texts : QStringList{response_}, std::move(token_pieces));
}

void TokenText::set_pieces_with_tokens(const QStringList& pieces, std::vector<int> token_pieces) {
    painted_.clear();
    token_pieces_ = std::move(token_pieces);
    set_pieces(pieces);
}

int TokenText::token_at(int position) const {
    const auto after = std::ranges::upper_bound(token_pieces_, position, {},
                                                [this](int piece) { return shown().starts[piece]; });
    return std::max(0, static_cast<int>(after - token_pieces_.begin()) - 1);
}

// If one character spans several tokens, they divide its box between them.
void TokenText::add_boxes(const Line& line, int token, std::vector<Box>& boxes) const {
    const int from = start_of(token);
    const int to = end_of(token);
    int sharing = 1;
    while (token + sharing < stats_.size() && stats_.texts.at(token + sharing).isEmpty()) ++sharing;
    for (const QRectF& bounds : line.boxes(from, to)) {
        const double width = bounds.width() / sharing;
        for (int i = 0; i < sharing; ++i)
            boxes.push_back({token + i, {bounds.left() + i * width, bounds.top(), width, bounds.height()}});
    }
    if (from < line.end && to >= line.end && shown().ends_line_at(line.end - 1)) {
        const QRectF used = line.layout.naturalTextRect().translated(line.origin);
        const double end = line.origin.x() + line.layout.cursorToX(line.end - 1 - line.block_start);
        const bool leftward = line.has_right_to_left && end < used.center().x();
        boxes.push_back({token,
                         {leftward ? end - kLineBreakWidth : end, used.top(), kLineBreakWidth, used.height()},
                         true});
    }
}

std::vector<TokenText::Box> TokenText::visible_boxes() const {
    std::vector<Box> boxes;
    if (!metric_) return boxes;
    for (const Line& line : visible_lines()) {
        for (int token = token_at(line.start); token < stats_.size() && start_of(token) < line.end; ++token) {
            if (!stats_.texts.at(token).isEmpty()) add_boxes(line, token, boxes);
        }
    }
    return boxes;
}

QRectF TokenText::box_of(int token) const {
    const std::vector<Box> boxes = visible_boxes();
    const auto found = std::ranges::find(boxes, token, &Box::token);
    return found != boxes.end() ? found->area : QRectF();
}

int TokenText::token_at(const QPointF& point) const {
    const auto found =
        std::ranges::find_if(painted_, [&](const Box& box) { return box.area.contains(point); });
    return found != painted_.end() ? found->token : -1;
}

QString TokenText::name_of(int token) const {
    const QString& text = stats_.texts.at(token);
    const QString label = QString("Token %1 of %2").arg(token + 1).arg(stats_.size());
    if (text.isEmpty()) return label + ", the rest of a character";
    return label + " “" + app::one_line(app::DisplayText({text.left(60)}).text) + "”";
}

void TokenText::paintEvent(QPaintEvent* event) {
    painted_ = visible_boxes();
    if (metric_) {
        const Colors& c = colors();
        const std::vector<double>& values = stats_.of(*metric_);
        const bool has_both_signs = scale_.low < 0 && scale_.high > 0;
        QPainter painter(viewport());
        for (const Box& box : painted_) {
            const double normalized = scale_.normalized(values[box.token]);
            const QRectF area = box.area.adjusted(0, 0, box.area.width() > 3 ? -1 : 0, -1);
            painter.fillRect(area, token_color(normalized));
            if (std::isnan(normalized)) painter.fillRect(area, QBrush(c.surface, Qt::BDiagPattern));
            if (has_both_signs && normalized < 0) {
                painter.fillRect(QRectF(area.left(), area.bottom() - 1, area.width(), 1),
                                 blend(c.text, token_color(normalized), std::min(1.0, -2 * normalized)));
            }
            painter.setPen(c.muted);
            if (box.is_line_break) painter.drawText(area, Qt::AlignCenter, "↵");
        }
        painter.setPen(QPen(c.text, 1.5));
        painter.setRenderHint(QPainter::Antialiasing);
        for (const Box& box : painted_) {
            if (box.token == current_) painter.drawRoundedRect(box.area.adjusted(-0.5, -0.5, 0, 0), 2, 2);
        }
    }
    LongText::paintEvent(event);
}

void TokenText::set_current(int token) {
    current_ = token;
    viewport()->update();
    setAccessibleDescription(token < 0 ? QString()
                                       : name_of(token) + ": " + stats_.describe(token, *metric_).join(", "));
    emit token_hovered(token);
}

void TokenText::go_to(int token) {
    if (!metric_) return;
    token = std::clamp(token, 0, stats_.size() - 1);
    QTextCursor cursor = textCursor();
    cursor.setPosition(start_of(token));
    setTextCursor(cursor);
    set_current(token);
}

void TokenText::step_to_token(bool forwards) {
    if (current_ >= 0) return go_to(current_ + (forwards ? 1 : -1));
    const int token = token_at(textCursor().position());
    go_to(forwards && start_of(token) < textCursor().position() ? token + 1 : token);
}

void TokenText::keyPressEvent(QKeyEvent* event) {
    if (!metric_ || (event->modifiers() & ~Qt::KeypadModifier) != Qt::NoModifier)
        return LongText::keyPressEvent(event);
    switch (event->key()) {
        case Qt::Key_Left:
            return step_to_token(false);
        case Qt::Key_Right:
            return step_to_token(true);
        case Qt::Key_Home:
            return go_to(0);
        case Qt::Key_End:
            return go_to(stats_.size() - 1);
        case Qt::Key_E:
            emit extreme_requested();
            return;
        default:
            const int before = textCursor().position();
            LongText::keyPressEvent(event);
            if (const int position = textCursor().position(); position != before) {
                const int token = token_at(position);
                set_current(position >= start_of(token) && position <= end_of(token) ? token : -1);
            }
    }
}

void TokenText::mouseMoveEvent(QMouseEvent* event) {
    LongText::mouseMoveEvent(event);
    const int token = token_at(event->position());
    if (metric_) emit token_hovered(token >= 0 ? token : current_);
}

void TokenText::mousePressEvent(QMouseEvent* event) {
    LongText::mousePressEvent(event);
    if (metric_) set_current(token_at(event->position()));
}

bool TokenText::viewportEvent(QEvent* event) {
    if (event->type() == QEvent::Leave && metric_) emit token_hovered(current_);
    if (event->type() != QEvent::ToolTip) return LongText::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    if (const int token = token_at(QPointF(help->pos())); token < 0) {
        QToolTip::hideText();
    } else {
        QToolTip::showText(help->globalPos(),
                           plain_tooltip(name_of(token) + '\n' + stats_.describe(token, *metric_).join('\n')),
                           viewport(), box_of(token).toAlignedRect());
    }
    return true;
}

}  // namespace reins::ui
