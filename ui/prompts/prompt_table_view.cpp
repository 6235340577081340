#include "ui/prompts/prompt_table_view.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QTableView>
#include <algorithm>
#include <cmath>

#include "app/prompts/prompt_table.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/table_keys.h"

namespace reins::ui {
namespace {

// All rows share one scale. The dashed line is the threshold.
class HistoryDelegate : public QStyledItemDelegate {
public:
    HistoryDelegate(const app::PromptTable& prompts, QObject* parent)
        : QStyledItemDelegate(parent), prompts_(prompts) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& cell) const override {
        QStyledItemDelegate::paint(painter, option, cell);
        const index::LedgerPrompt* prompt = prompts_.at(cell.row());
        if (prompt == nullptr) return;
        const index::LedgerReply& ledger = prompts_.ledger();
        const QRectF box = QRectF(option.rect).adjusted(13, 6, -13, -6);
        const auto fraction = [](double value, double low, double high) {
            return high > low ? std::clamp((value - low) / (high - low), 0.0, 1.0) : 0.5;
        };
        const auto y_of = [&](double value) {
            return box.bottom() - box.height() * fraction(value, ledger.low, ledger.high);
        };
        QPolygonF line;
        std::vector<bool> is_solved;
        for (const index::Visit& visit : prompt->history) {
            if (std::isnan(visit.mean)) continue;
            line << QPointF(
                box.left() + box.width() * fraction(visit.step, ledger.first_step, ledger.last_step),
                y_of(visit.mean));
            is_solved.push_back(2 * visit.solved >= visit.samples);
        }
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        // Without a frame, a line at the top of its row seems to belong to the row above.
        painter->setPen(Qt::NoPen);
        painter->setBrush(blend(colors().muted, colors().surface, 0.12));
        painter->drawRoundedRect(box.adjusted(-6, -4, 6, 4), 4, 4);
        painter->setPen(QPen(blend(colors().muted, colors().surface, 0.45), 1, Qt::DashLine));
        const double threshold = y_of(ledger.rule.threshold);
        painter->drawLine(QLineF(box.left(), threshold, box.right(), threshold));
        painter->setPen(QPen(colors().accent, 1.2));
        painter->drawPolyline(line);
        constexpr qsizetype max_dots = 20;  // more would hide the line, so only the last gets one
        for (qsizetype i = line.size() > max_dots ? line.size() - 1 : 0; i < line.size(); ++i) {
            painter->setBrush(is_solved[i] ? colors().accent : colors().surface);
            painter->drawEllipse(line[i], 2.4, 2.4);
        }
        painter->restore();
    }

private:
    const app::PromptTable& prompts_;
};

}  // namespace

PromptTableView::PromptTableView(app::PromptTable& prompts)
    : prompts_(prompts), table_(make_table("Prompts", &prompts)) {
    make_column(this)->addWidget(table_);
    setFocusProxy(table_);
    table_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    table_->setItemDelegateForColumn(app::PromptTable::History, new HistoryDelegate(prompts, this));
    set_up_header();
    add_keys();
    connect(table_, &QTableView::doubleClicked, this,
            [this](const QModelIndex& cell) { emit opened(cell.row()); });
    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &PromptTableView::report_selection);
    connect(&prompts, &app::PromptTable::modelAboutToBeReset, this, [this] {
        if (prompts_.is_searching()) table_->scrollToTop();
    });
    connect(&prompts, &app::PromptTable::modelReset, this, [this] {
        table_->setColumnHidden(app::PromptTable::Row, !prompts_.ledger().has_rows);
        report_selection();
    });
}

void PromptTableView::set_up_header() {
    using Table = app::PromptTable;
    QHeaderView* header = table_->horizontalHeader();
    // With the table's selection model, the header would scan every selected row on each paint.
    header->setSelectionModel(new QItemSelectionModel(&prompts_, header));
    const int digit = fontMetrics().horizontalAdvance('0');
    for (const auto& [column, digits] : {std::pair{Table::Row, 9},
                                         {Table::Class, 15},
                                         {Table::History, 22},
                                         {Table::First, 8},
                                         {Table::Last, 8},
                                         {Table::Solved, 12},
                                         {Table::Visits, 8}})
        header->resizeSection(column, digits * digit);
    connect(&prompts_, &Table::dataChanged, this, [this, header, wide = 23 * digit](const QModelIndex& cell) {
        const index::LedgerPrompt* prompt = prompts_.at(cell.row());
        if (prompt != nullptr && prompt->excluded && header->sectionSize(Table::Class) < wide)
            header->resizeSection(Table::Class, wide);
    });
    header->setSectionResizeMode(Table::Prompt, QHeaderView::Stretch);
    header->setSortIndicator(Table::Row, Qt::AscendingOrder);
    table_->setSortingEnabled(true);
    header->setSortIndicatorShown(false);  // it would cover a right-aligned title; the titles carry an arrow
}

void PromptTableView::add_keys() {
    add_table_keys(table_);
    // Sorting resets the table, and S must find the same column again.
    connect(&prompts_, &app::PromptTable::modelAboutToBeReset, this,
            [this] { column_ = std::max(0, table_->currentIndex().column()); });
    connect(&prompts_, &app::PromptTable::modelReset, this, [this] {
        table_->setAutoScroll(false);
        table_->selectionModel()->setCurrentIndex(prompts_.index(std::max(0, table_->rowAt(0)), column_),
                                                  QItemSelectionModel::NoUpdate);
        table_->setAutoScroll(true);
    });
}

void PromptTableView::keyPressEvent(QKeyEvent* event) {
    if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter) return QWidget::keyPressEvent(event);
    emit opened(table_->currentIndex().row());
}

void PromptTableView::report_selection() {
    prompts_.set_frozen(table_->selectionModel()->hasSelection());
    emit selection_changed();
}

int64_t PromptTableView::selected_count() const {
    return std::ssize(selected_ids());
}

std::vector<int64_t> PromptTableView::selected_ids() const {
    const QItemSelection ranges = table_->selectionModel()->selection();
    if (ranges.isEmpty()) return {};
    const std::vector<int64_t>& all = prompts_.ledger().ids;
    std::vector<bool> is_selected(all.size());  // ranges may overlap
    for (const QItemSelectionRange& range : ranges)
        std::fill(is_selected.begin() + range.top(), is_selected.begin() + range.bottom() + 1, true);
    std::vector<int64_t> ids;
    for (size_t row = 0; row < all.size(); ++row) {
        if (is_selected[row]) ids.push_back(all[row]);
    }
    return ids;
}

int PromptTableView::selected_row() const {
    const QItemSelection ranges = table_->selectionModel()->selection();
    return ranges.isEmpty() ? -1 : ranges.front().top();
}

}  // namespace reins::ui
