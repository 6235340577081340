#include "ui/tokens/token_text.h"

#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>
#include <cmath>

#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"

namespace reins::ui {
namespace {

constexpr double kLineBreakWidth = 13;

}  // namespace

QColor token_color(double share) {
    constexpr double strongest = 0.5;
    const Colors& c = colors();
    if (std::isnan(share)) return blend(c.muted, c.surface, strongest);
    return blend(share < 0 ? c.accent : c.held_out, c.surface, strongest * std::abs(share));
}

void TokenText::set_response(const QString& response, app::TokenFigures figures) {
    response_ = response;
    figures_ = std::move(figures);
    measure_.reset();
    painted_.clear();
    current_ = -1;
    if (figures_.size() == 0) set_text(response_);
}

void TokenText::color_by(std::optional<app::TokenMeasure> measure, const app::TokenScale& scale) {
    measure_ = measure && !figures_.of(*measure).empty() ? measure : std::nullopt;
    scale_ = scale;
    painted_.clear();
    set_pieces(measure_ ? figures_.texts : QStringList{response_});
    viewport()->setMouseTracking(true);
    viewport()->update();
    mark(measure_ ? current_ : -1);
}

int TokenText::token_at(int position) const {
    const std::vector<int>& starts = shown().starts;
    return std::clamp(static_cast<int>(std::ranges::upper_bound(starts, position) - starts.begin()) - 1, 0,
                      figures_.size() - 1);
}

// The tokens that only continue a character share its box with the one that began it.
void TokenText::add_boxes(const Line& line, int token, std::vector<Box>& boxes) const {
    const int from = shown().starts[token];
    const int to = shown().starts[token + 1];
    int sharing = 1;
    while (token + sharing < figures_.size() && figures_.texts.at(token + sharing).isEmpty()) ++sharing;
    for (const QRectF& whole : line.boxes(from, to)) {
        const double width = whole.width() / sharing;
        for (int i = 0; i < sharing; ++i)
            boxes.push_back({token + i, {whole.left() + i * width, whole.top(), width, whole.height()}});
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
    if (!measure_) return boxes;
    for (const Line& line : visible_lines()) {
        for (int token = token_at(line.start); token < figures_.size() && shown().starts[token] < line.end;
             ++token) {
            if (!figures_.texts.at(token).isEmpty()) add_boxes(line, token, boxes);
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
    const QString& text = figures_.texts.at(token);
    const QString place = QString("Token %1 of %2").arg(token + 1).arg(figures_.size());
    if (text.isEmpty()) return place + ", the rest of a character";
    return place + " “" + app::one_line(app::ShownText({text.left(60)}).text) + "”";
}

void TokenText::paintEvent(QPaintEvent* event) {
    painted_ = visible_boxes();
    if (measure_) {
        const Colors& c = colors();
        const std::vector<double>& figures = figures_.of(*measure_);
        const bool has_both_signs = scale_.low < 0 && scale_.high > 0;
        QPainter painter(viewport());
        for (const Box& box : painted_) {
            const double share = scale_.share(figures[box.token]);
            const QRectF area = box.area.adjusted(0, 0, box.area.width() > 3 ? -1 : 0, -1);
            painter.fillRect(area, token_color(share));
            if (std::isnan(share)) painter.fillRect(area, QBrush(c.surface, Qt::BDiagPattern));
            if (has_both_signs && share < 0) {
                painter.fillRect(QRectF(area.left(), area.bottom() - 1, area.width(), 1),
                                 blend(c.text, token_color(share), std::min(1.0, -2 * share)));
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

void TokenText::mark(int token) {
    current_ = token;
    viewport()->update();
    setAccessibleDescription(
        token < 0 ? QString() : name_of(token) + ": " + figures_.in_words(token, *measure_).join(", "));
    emit pointed_at(token);
}

void TokenText::go_to(int token) {
    if (!measure_) return;
    token = std::clamp(token, 0, figures_.size() - 1);
    QTextCursor cursor = textCursor();
    cursor.setPosition(shown().starts[token]);
    setTextCursor(cursor);
    mark(token);
}

void TokenText::keyPressEvent(QKeyEvent* event) {
    if (!measure_ || (event->modifiers() & ~Qt::KeypadModifier) != Qt::NoModifier)
        return LongText::keyPressEvent(event);
    switch (event->key()) {
        case Qt::Key_Left:
            return go_to(current_ - 1);
        case Qt::Key_Right:
            return go_to(current_ + 1);
        case Qt::Key_Home:
            return go_to(0);
        case Qt::Key_End:
            return go_to(figures_.size() - 1);
        case Qt::Key_E:
            emit extreme_wanted();
            return;
        default:
            const int before = textCursor().position();
            LongText::keyPressEvent(event);
            if (textCursor().position() != before) mark(token_at(textCursor().position()));
    }
}

void TokenText::mouseMoveEvent(QMouseEvent* event) {
    LongText::mouseMoveEvent(event);
    const int token = token_at(event->position());
    if (measure_) emit pointed_at(token >= 0 ? token : current_);
}

void TokenText::mousePressEvent(QMouseEvent* event) {
    LongText::mousePressEvent(event);
    if (measure_) mark(token_at(event->position()));
}

bool TokenText::viewportEvent(QEvent* event) {
    if (event->type() == QEvent::Leave && measure_) emit pointed_at(current_);
    if (event->type() != QEvent::ToolTip) return LongText::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    if (const int token = token_at(QPointF(help->pos())); token < 0) {
        QToolTip::hideText();
    } else {
        QToolTip::showText(help->globalPos(),
                           plain_tip(name_of(token) + '\n' + figures_.in_words(token, *measure_).join('\n')),
                           viewport(), box_of(token).toAlignedRect());
    }
    return true;
}

}  // namespace reins::ui
