#include "ui/window/run_list_view.h"

#include <QKeyEvent>
#include <QPainter>
#include <QPainterPath>
#include <QStyledItemDelegate>
#include <algorithm>
#include <cmath>
#include <limits>

#include "app/widgets/formatting.h"
#include "app/window/run_list.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

constexpr int kTickColumn = 28;
constexpr int kSparklineWidth = 56;

void paint_tick_box(QPainter& painter, const QRectF& box, bool ticked) {
    const Colors& c = colors();
    painter.setPen(ticked ? c.accent : blend(c.muted, c.sidebar, 0.7));
    painter.setBrush(ticked ? c.accent : c.surface);
    painter.drawRoundedRect(box, 3, 3);
    if (ticked) paint_glyph(painter, box.adjusted(1, 1, -1, -1), Glyph::Check, c.on_accent);
}

// A stretch that is not finite is a gap, with a cross in it.
void paint_sparkline(QPainter& painter, const QRectF& box, const std::vector<double>& means) {
    if (means.size() < 2) return;
    double low = std::numeric_limits<double>::max();
    double high = -low;
    for (const double mean : means) {
        if (!std::isfinite(mean)) continue;
        low = std::min(low, mean);
        high = std::max(high, mean);
    }
    // Rounding in a mean is no trend.
    const bool moves = high - low > 1e-9 * std::max(std::abs(low), std::abs(high));
    QPainterPath line;
    bool joined = false;
    for (size_t i = 0; i < means.size(); ++i) {
        const double x =
            box.left() + box.width() * static_cast<double>(i) / static_cast<double>(means.size() - 1);
        if (!std::isfinite(means[i])) {
            if (std::exchange(joined, false) || i == 0)
                paint_glyph(painter, {x - 4, box.center().y() - 4, 8, 8}, Glyph::Cross, colors().danger);
            continue;
        }
        const QPointF point(x, box.bottom() - box.height() * (moves ? (means[i] - low) / (high - low) : 0.5));
        std::exchange(joined, true) ? line.lineTo(point) : line.moveTo(point);
    }
    painter.strokePath(line, QPen(colors().accent, 1.25, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
}

QString remark_on(const app::ListedRun& run) {
    const std::optional<Diagnosis>& diagnosis = run.status.diagnosis;
    QStringList parts{run.host.name, run.status.watched.empty() ? "" : "watched",
                      diagnosis ? app::qt(diagnosis->text) : run.notes};
    parts.removeAll(QString());
    return app::one_line(parts.join(" · ").section('\n', 0, 0));
}

class RunDelegate : public QStyledItemDelegate {
public:
    RunDelegate(const app::RunList& runs, QObject* parent) : QStyledItemDelegate(parent), runs_(runs) {}

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const int lines = remark_on(runs_.at(index.row())).isEmpty() ? 2 : 3;
        return {0, lines * (option.fontMetrics.height() + 2) + 18};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const Colors& c = colors();
        const app::ListedRun& run = runs_.at(index.row());
        const Status& status = run.status;
        Mark mark = run_mark(status.state);
        if (status.diagnosis && !has_ended(status.state)) mark = {Glyph::Alert, Tone::Warning, mark.word};
        const bool selected = option.state.testFlag(QStyle::State_Selected);
        const bool focused = option.state.testFlag(QStyle::State_HasFocus);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        if (selected || focused || option.state.testFlag(QStyle::State_MouseOver)) {
            painter->setPen(focused    ? QPen(c.accent)
                            : selected ? QPen(blend(c.text, c.sidebar, 0.2))
                                       : QPen(Qt::NoPen));
            painter->setBrush(selected ? c.surface : blend(c.text, c.sidebar, 0.05));
            painter->drawRoundedRect(QRectF(option.rect).adjusted(0.5, 1.5, -0.5, -1.5), 7, 7);
        }
        QRect line = option.rect.adjusted(kTickColumn, 9, -9, 0);
        line.setHeight(option.fontMetrics.height() + 2);
        constexpr int left = Qt::AlignLeft | Qt::AlignVCenter;
        paint_tick_box(*painter, {option.rect.left() + 8.5, line.center().y() - 5.5, 13, 13},
                       index.data(Qt::CheckStateRole).toInt() == Qt::Checked);

        const QString reward = status.reward ? app::figure(status.reward) : app::outcome_in_words(status);
        painter->setPen(c.text);
        painter->drawText(line, Qt::AlignRight | Qt::AlignVCenter, reward);
        const int room = line.width() - painter->fontMetrics().horizontalAdvance(reward) - 8;
        painter->setFont(scaled_font(1, QFont::DemiBold));
        painter->drawText(
            line, left, painter->fontMetrics().elidedText(app::one_line(run.name()), Qt::ElideMiddle, room));

        line.translate(0, line.height());
        paint_glyph(*painter, QRectF(line.left() - 1, line.top(), 12, line.height()), mark.glyph,
                    color(mark.tone));
        if (status.state != RunState::Finished && status.steps > 0)
            mark.word += QString(" %1%").arg(int64_t{100} * status.step / status.steps);
        painter->setFont(scaled_font(0.92));
        painter->setPen(c.muted);
        painter->drawText(line.adjusted(15, 0, 0, 0), left, mark.word);
        const int taken = std::max(15 + painter->fontMetrics().horizontalAdvance(mark.word) + 8,
                                   line.width() - std::max(kSparklineWidth, line.width() / 3));
        paint_sparkline(*painter, QRectF(line).adjusted(taken, 3, -1, -3), run.sparkline);

        line.translate(0, line.height());
        painter->setPen(c.muted);
        painter->drawText(line, left,
                          painter->fontMetrics().elidedText(remark_on(run), Qt::ElideRight, line.width()));
        painter->restore();
    }

protected:
    // The view does the ticking.
    bool editorEvent(QEvent* /*event*/, QAbstractItemModel* /*model*/, const QStyleOptionViewItem& /*option*/,
                     const QModelIndex& /*index*/) override {
        return false;
    }

private:
    const app::RunList& runs_;
};

}  // namespace

RunListView::RunListView(app::RunList& runs) {
    setProperty("role", "runs");
    setObjectName("runs");
    setAccessibleName("Runs");
    setModel(&runs);
    setItemDelegate(new RunDelegate(runs, this));
    setVerticalScrollMode(ScrollPerPixel);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    viewport()->setAttribute(Qt::WA_Hover);
    // A note or a diagnosis adds a line.
    connect(&runs, &app::RunList::updated, this, [this] { scheduleDelayedItemsLayout(); });
}

void RunListView::toggle_tick(const QModelIndex& row) {
    const bool ticked = row.data(Qt::CheckStateRole).toInt() == Qt::Checked;
    model()->setData(row, ticked ? Qt::Unchecked : Qt::Checked, Qt::CheckStateRole);
}

void RunListView::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton) return;
    event->pos().x() < kTickColumn ? toggle_tick(indexAt(event->pos())) : QListView::mousePressEvent(event);
}

// A drag would choose each run that it crosses.
void RunListView::mouseMoveEvent(QMouseEvent* event) {
    if (event->buttons() == Qt::NoButton) QListView::mouseMoveEvent(event);
}

void RunListView::keyPressEvent(QKeyEvent* event) {
    // The focus makes the first row current without choosing it, so no key would lead to it.
    const QList<int> choosing{Qt::Key_Home, Qt::Key_Up, Qt::Key_Down, Qt::Key_Return, Qt::Key_Enter};
    if (!selectionModel()->hasSelection() && choosing.contains(event->key()))
        return selectionModel()->setCurrentIndex(model()->index(0, 0), QItemSelectionModel::ClearAndSelect);
    event->key() == Qt::Key_Space ? toggle_tick(currentIndex()) : QListView::keyPressEvent(event);
}

}  // namespace reins::ui
