#include "ui/window/run_list_view.h"

#include <QKeyEvent>
#include <QPainter>
#include <QPainterPath>
#include <QRegularExpression>
#include <QStyledItemDelegate>
#include <algorithm>
#include <cmath>
#include <limits>

#include "app/widgets/formatting.h"
#include "app/window/run_list.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

constexpr int kCheckBoxColumn = 28;
constexpr int kSparklineWidth = 56;

void paint_check_box(QPainter& painter, const QRectF& box, bool checked) {
    const Colors& c = colors();
    painter.setPen(checked ? c.accent : blend(c.muted, c.sidebar, 0.7));
    painter.setBrush(checked ? c.accent : c.surface);
    painter.drawRoundedRect(box, 3, 3);
    if (checked) paint_icon(painter, box.adjusted(1, 1, -1, -1), Icon::Check, c.on_accent);
}

// A range of non-finite values is drawn as a gap with a cross.
void paint_sparkline(QPainter& painter, const QRectF& box, const std::vector<double>& means) {
    if (means.size() < 2) return;
    double low = std::numeric_limits<double>::max();
    double high = -low;
    for (const double mean : means) {
        if (!std::isfinite(mean)) continue;
        low = std::min(low, mean);
        high = std::max(high, mean);
    }
    // Rounding error in the means must not look like a trend.
    const bool varies = high - low > 1e-9 * std::max(std::abs(low), std::abs(high));
    QPainterPath line;
    bool joined = false;
    for (size_t i = 0; i < means.size(); ++i) {
        const double x =
            box.left() + box.width() * static_cast<double>(i) / static_cast<double>(means.size() - 1);
        if (!std::isfinite(means[i])) {
            if (std::exchange(joined, false) || i == 0)
                paint_icon(painter, {x - 4, box.center().y() - 4, 8, 8}, Icon::Cross, colors().danger);
            continue;
        }
        const QPointF point(x,
                            box.bottom() - box.height() * (varies ? (means[i] - low) / (high - low) : 0.5));
        std::exchange(joined, true) ? line.lineTo(point) : line.moveTo(point);
    }
    painter.strokePath(line, QPen(colors().accent, 1.25, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
}

QString detail_line(const app::ListedRun& run) {
    const std::optional<Diagnosis>& diagnosis = run.status.diagnosis;
    QStringList parts{run.host.name, run.status.watched.empty() ? "" : "watched",
                      diagnosis ? app::qt(diagnosis->text) : run.notes};
    parts.removeAll(QString());
    return app::one_line(parts.join(" · ").section('\n', 0, 0));
}

// Runs differ at the end of their names, so a long name gets a second line instead of losing a part. This
// estimates the width, since it is asked for every row.
bool name_needs_two_lines(const app::ListedRun& run, const QStyleOptionViewItem& option, int row_width) {
    constexpr int reward_width = 52;
    return run.name().size() * option.fontMetrics.averageCharWidth() * 9 / 8 >
           row_width - kCheckBoxColumn - reward_width;
}

// The length of the first line. It ends after a separator if the rest then fits the second line.
qsizetype name_break(const QString& name, const QFontMetrics& metrics, int first_width, int second_width) {
    qsizetype fits = name.size();
    while (fits > 0 && metrics.horizontalAdvance(name.left(fits)) > first_width)
        fits = std::min<qsizetype>(fits - 1, 60);
    if (fits == name.size()) return fits;
    const qsizetype after_separator = name.left(fits).lastIndexOf(QRegularExpression("(?<!\\de)[-_ ]")) + 1;
    return after_separator > 0 && metrics.horizontalAdvance(name.mid(after_separator)) <= second_width
               ? after_separator
               : fits;
}

class RunDelegate : public QStyledItemDelegate {
public:
    RunDelegate(const app::RunList& runs, QListView* view)
        : QStyledItemDelegate(view), runs_(runs), view_(view) {}

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const app::ListedRun& run = runs_.at(index.row());
        const int lines = (name_needs_two_lines(run, option, view_->width()) ? 3 : 2) +
                          (detail_line(run).isEmpty() ? 0 : 1);
        return {0, lines * (option.fontMetrics.height() + 2) + 18};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const Colors& c = colors();
        const app::ListedRun& run = runs_.at(index.row());
        const Status& status = run.status;
        Badge badge = run_badge(status.state);
        if (status.diagnosis && !has_ended(status.state))
            badge = {Icon::Alert, ColorRole::Warning, badge.text};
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
        QRect line = option.rect.adjusted(kCheckBoxColumn, 9, -9, 0);
        line.setHeight(option.fontMetrics.height() + 2);
        constexpr int left = Qt::AlignLeft | Qt::AlignVCenter;
        paint_check_box(*painter, {option.rect.left() + 8.5, line.center().y() - 5.5, 13, 13},
                        index.data(Qt::CheckStateRole).toInt() == Qt::Checked);

        const QString reward =
            status.reward ? app::format_number(status.reward) : app::format_run_outcome(status);
        painter->setPen(c.text);
        painter->drawText(line, Qt::AlignRight | Qt::AlignVCenter, reward);
        const int name_width = line.width() - painter->fontMetrics().horizontalAdvance(reward) - 8;
        painter->setFont(scaled_font(1, QFont::DemiBold));
        const QString name = app::one_line(run.name());
        const QFontMetrics metrics = painter->fontMetrics();
        if (name_needs_two_lines(run, option, view_->width())) {
            const qsizetype split = name_break(name, metrics, name_width, line.width());
            painter->drawText(line, left, name.left(split));
            line.translate(0, line.height());
            painter->drawText(line, left, metrics.elidedText(name.mid(split), Qt::ElideLeft, line.width()));
        } else {
            painter->drawText(line, left, metrics.elidedText(name, Qt::ElideLeft, name_width));
        }

        line.translate(0, line.height());
        paint_icon(*painter, QRectF(line.left() - 1, line.top(), 12, line.height()), badge.icon,
                   role_color(badge.color_role));
        if (status.state != RunState::Finished && status.steps > 0)
            badge.text += QString(" %1%").arg(int64_t{100} * status.step / status.steps);
        painter->setFont(scaled_font(0.92));
        painter->setPen(c.muted);
        painter->drawText(line.adjusted(15, 0, 0, 0), left, badge.text);
        const int sparkline_left = std::max(15 + painter->fontMetrics().horizontalAdvance(badge.text) + 8,
                                            line.width() - std::max(kSparklineWidth, line.width() / 3));
        paint_sparkline(*painter, QRectF(line).adjusted(sparkline_left, 3, -1, -3), run.sparkline);

        line.translate(0, line.height());
        painter->setPen(c.muted);
        painter->drawText(line, left,
                          painter->fontMetrics().elidedText(detail_line(run), Qt::ElideRight, line.width()));
        painter->restore();
    }

protected:
    // The view toggles the check box itself.
    bool editorEvent(QEvent* /*event*/, QAbstractItemModel* /*model*/, const QStyleOptionViewItem& /*option*/,
                     const QModelIndex& /*index*/) override {
        return false;
    }

private:
    const app::RunList& runs_;
    const QListView* view_;
};

}  // namespace

RunListView::RunListView(app::RunList& runs) {
    setProperty("role", "runs");
    setObjectName("runs");
    setAccessibleName("Runs");
    setModel(&runs);
    setItemDelegate(new RunDelegate(runs, this));
    setVerticalScrollMode(ScrollPerPixel);
    setResizeMode(Adjust);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    viewport()->setAttribute(Qt::WA_Hover);
    // A note or a diagnosis adds a line.
    connect(&runs, &app::RunList::updated, this, [this] { scheduleDelayedItemsLayout(); });
}

void RunListView::toggle_checked(const QModelIndex& row) {
    const bool checked = row.data(Qt::CheckStateRole).toInt() == Qt::Checked;
    model()->setData(row, checked ? Qt::Unchecked : Qt::Checked, Qt::CheckStateRole);
}

void RunListView::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton) return;
    event->pos().x() < kCheckBoxColumn ? toggle_checked(indexAt(event->pos()))
                                       : QListView::mousePressEvent(event);
}

// Ignores drags, which would select every run that they cross.
void RunListView::mouseMoveEvent(QMouseEvent* event) {
    if (event->buttons() == Qt::NoButton) QListView::mouseMoveEvent(event);
}

void RunListView::keyPressEvent(QKeyEvent* event) {
    // Gaining focus makes the first row current without selecting it, so no key would otherwise select it.
    const QList<int> selection_keys{Qt::Key_Home, Qt::Key_Up, Qt::Key_Down, Qt::Key_Return, Qt::Key_Enter};
    if (!selectionModel()->hasSelection() && selection_keys.contains(event->key()))
        return selectionModel()->setCurrentIndex(model()->index(0, 0), QItemSelectionModel::ClearAndSelect);
    event->key() == Qt::Key_Space ? toggle_checked(currentIndex()) : QListView::keyPressEvent(event);
}

}  // namespace reins::ui
