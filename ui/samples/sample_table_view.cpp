#include "ui/samples/sample_table_view.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QTableView>
#include <algorithm>

#include "app/samples/sample_table.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/table_keys.h"

namespace reins::ui {

using app::SampleTable;

namespace {

// Highlights and underlines the search match in a cell.
class MatchDelegate : public QStyledItemDelegate {
public:
    MatchDelegate(const SampleTable& samples, app::SearchField field, QObject* parent)
        : QStyledItemDelegate(parent), samples_(samples), field_(field) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        QStyledItemDelegate::paint(painter, option, index);
        QStyleOptionViewItem cell = option;
        initStyleOption(&cell, index);
        const auto found = samples_.shown().filter.find_in(cell.text, field_);
        if (!found) return;
        // In right-to-left text, screen positions do not follow character offsets.
        if (std::ranges::any_of(cell.text, [](QChar c) {
                return c.direction() == QChar::DirR || c.direction() == QChar::DirAL;
            }))
            return;
        const QStyle* style = option.widget->style();
        const int margin = style->pixelMetric(QStyle::PM_FocusFrameHMargin, nullptr, option.widget) + 1;
        const QRect text_rect = style->subElementRect(QStyle::SE_ItemViewItemText, &cell, option.widget)
                                    .adjusted(margin, 3, -margin, -3);
        const QFontMetricsF metrics(cell.font);
        const QRectF match_rect(
            text_rect.left() + metrics.horizontalAdvance(cell.text.left(found->first)), text_rect.top(),
            metrics.horizontalAdvance(cell.text.mid(found->first, found->second)), text_rect.height());
        QColor tint = colors().eval;
        painter->fillRect(match_rect.adjusted(0, match_rect.height() - 1, 0, 0) & text_rect, tint);
        tint.setAlpha(45);
        painter->fillRect(match_rect & text_rect, tint);
    }

private:
    const SampleTable& samples_;
    app::SearchField field_;
};

}  // namespace

SampleTableView::SampleTableView(SampleTable& samples)
    : samples_(samples), table_(make_table("Samples", &samples)) {
    make_column(this)->addWidget(table_);
    setFocusProxy(table_);
    table_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    table_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    table_->setVerticalScrollMode(QAbstractItemView::ScrollPerItem);
    table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 9);
    table_->installEventFilter(this);
    table_->viewport()->installEventFilter(this);
    table_->setItemDelegateForColumn(SampleTable::Prompt,
                                     new MatchDelegate(samples, app::SearchField::Prompt, this));
    table_->setItemDelegateForColumn(SampleTable::Response,
                                     new MatchDelegate(samples, app::SearchField::Response, this));
    set_up_header();

    add_table_keys(table_);

    const QItemSelectionModel* selection = table_->selectionModel();
    connect(selection, &QItemSelectionModel::currentRowChanged, this, &SampleTableView::report_selection);
    connect(selection, &QItemSelectionModel::selectionChanged, this, &SampleTableView::report_selection);
    connect(table_->verticalScrollBar(), &QScrollBar::valueChanged, this,
            &SampleTableView::report_visible_rows);
    connect(&samples, &SampleTable::modelAboutToBeReset, this,
            [this] { column_ = std::max(0, table_->currentIndex().column()); });
    connect(&samples, &SampleTable::top_moved, this, &SampleTableView::restore_position);
    connect(&samples, &SampleTable::results_changed, this, &SampleTableView::fit_columns);
    connect(&samples, &SampleTable::columnsInserted, this,
            [this](const QModelIndex&, int column) { place_reward_column(column); });
    connect(table_->verticalScrollBar(), &QScrollBar::valueChanged, this, &SampleTableView::scrolled);
    for (int column = SampleTable::kColumns; column < samples.columnCount(); ++column)
        place_reward_column(column);
    fit_columns();
}

void SampleTableView::set_up_header() {
    QHeaderView* header = table_->horizontalHeader();
    // With the table's selection model, the header would scan every selected row on each paint.
    header->setSelectionModel(new QItemSelectionModel(&samples_, header));
    const int digit = fontMetrics().horizontalAdvance('0');
    for (const auto& [column, digits] : {std::pair{SampleTable::Step, 8},
                                         {SampleTable::Split, 9},
                                         {SampleTable::Pass, 9},
                                         {SampleTable::Text, 11},
                                         {SampleTable::Data, 12},
                                         {SampleTable::Margin, 10},
                                         {SampleTable::Loss, 9},
                                         {SampleTable::Reward, 10},
                                         {SampleTable::Kl, 8},
                                         {SampleTable::Length, 9},
                                         {SampleTable::Turns, 8},
                                         {SampleTable::Calls, 8},
                                         {SampleTable::Prompt, 24},
                                         {SampleTable::Finish, 11},
                                         {SampleTable::Rank, 8}}) {
        header->resizeSection(column, digits * digit);
    }
    header->setSortIndicator(SampleTable::Step, Qt::DescendingOrder);
    table_->setSortingEnabled(true);
    header->setSortIndicatorShown(false);  // it would cover a right-aligned title; the titles carry an arrow
}

// The named rewards follow their total.
void SampleTableView::place_reward_column(int column) {
    QHeaderView* header = table_->horizontalHeader();
    header->moveSection(header->visualIndex(column), header->visualIndex(SampleTable::Loss));
    const int title = fontMetrics().horizontalAdvance(
        samples_.headerData(column, Qt::Horizontal, Qt::DisplayRole).toString() + " ↓");
    header->resizeSection(column, std::clamp(title + 14, 64, 140));
    if (column > SampleTable::kColumns)
        header->resizeSection(SampleTable::Prompt, 16 * fontMetrics().horizontalAdvance('0'));
}

// The response takes the remaining width. With many rewards it keeps a readable one, and the table scrolls.
void SampleTableView::fit_columns() {
    constexpr int min_response_width = 160;
    QHeaderView* header = table_->horizontalHeader();
    // The prompt makes room for an episode's columns when they appear.
    if (table_->isColumnHidden(SampleTable::Turns) && samples_.is_column_relevant(SampleTable::Turns))
        header->resizeSection(SampleTable::Prompt, 16 * fontMetrics().horizontalAdvance('0'));
    for (int column = 0; column < samples_.columnCount(); ++column)
        table_->setColumnHidden(column, !samples_.is_column_relevant(column));
    const int others = header->length() - header->sectionSize(SampleTable::Response);
    const bool fits = table_->viewport()->width() - others >= min_response_width;
    header->setSectionResizeMode(SampleTable::Response,
                                 fits ? QHeaderView::Stretch : QHeaderView::Interactive);
    if (!fits && header->sectionSize(SampleTable::Response) < min_response_width)
        header->resizeSection(SampleTable::Response, min_response_width);
}

void SampleTableView::show_newest() {
    table_->clearSelection();
    table_->scrollToTop();
    table_->sortByColumn(SampleTable::Step, Qt::DescendingOrder);
    table_->setFocus(Qt::OtherFocusReason);
}

bool SampleTableView::follows_newest() const {
    return samples_.is_newest_first() && samples_.selected_row() < 0 &&
           table_->verticalScrollBar()->value() == 0;
}

void SampleTableView::sort_best_first() {
    const SampleTable::Column measure = samples_.measure();
    table_->sortByColumn(measure, measure == SampleTable::Loss ? Qt::AscendingOrder : Qt::DescendingOrder);
}

std::vector<std::pair<int, int>> SampleTableView::selected_rows() const {
    std::vector<std::pair<int, int>> ranges;
    for (const QItemSelectionRange& range : table_->selectionModel()->selection())
        ranges.emplace_back(range.top(), range.bottom());
    std::ranges::sort(ranges);
    std::vector<std::pair<int, int>> merged;
    for (const auto& [first, last] : ranges) {
        if (merged.empty() || first > merged.back().second + 1) merged.emplace_back(first, last);
        merged.back().second = std::max(merged.back().second, last);
    }
    return merged;
}

int64_t SampleTableView::selected_count() const {
    int64_t count = 0;
    for (const auto& [first, last] : selected_rows()) count += last - first + 1;
    return count;
}

// Home and End select the first and last row. With no selection, an arrow key selects the top visible row.
bool SampleTableView::handle_key(const QKeyEvent& key) {
    if (key.modifiers().testFlag(Qt::ShiftModifier) || samples_.rowCount() == 0) return false;
    const bool starts = !table_->selectionModel()->hasSelection() &&
                        (key.key() == Qt::Key_Down || key.key() == Qt::Key_Up || key.key() == Qt::Key_Return);
    if (!starts && key.key() != Qt::Key_Home && key.key() != Qt::Key_End) return false;
    select_row(starts                      ? table_->verticalScrollBar()->value()
               : key.key() == Qt::Key_Home ? 0
                                           : samples_.rowCount() - 1,
               std::max(0, table_->currentIndex().column()));
    table_->scrollTo(table_->currentIndex());
    return true;
}

void SampleTableView::select_row(int row, int column) {
    table_->selectionModel()->setCurrentIndex(
        samples_.index(row, column), QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

bool SampleTableView::eventFilter(QObject* watched, QEvent* event) {
    if (watched == table_)
        return event->type() == QEvent::KeyPress && handle_key(*static_cast<QKeyEvent*>(event));
    if (event->type() != QEvent::Resize) return false;
    fit_columns();
    // The detail pane opens when a row is selected, and must not cover that row.
    const int row = samples_.selected_row();
    if (row >= table_->verticalScrollBar()->value() && row <= last_in_view_) {
        QMetaObject::invokeMethod(
            this, [this] { table_->scrollTo(samples_.index(samples_.selected_row(), 0)); },
            Qt::QueuedConnection);
    }
    report_visible_rows();
    return false;
}

void SampleTableView::report_visible_rows() {
    const int first = table_->verticalScrollBar()->value();
    last_in_view_ = first + table_->viewport()->height() / table_->verticalHeader()->defaultSectionSize();
    samples_.set_rows_in_view(first, last_in_view_);
}

// New rows could land inside a multiple selection, so they are held back while there is one.
void SampleTableView::report_selection() {
    const std::vector<std::pair<int, int>> rows = selected_rows();
    const int64_t count = selected_count();
    const int current = table_->currentIndex().row();
    samples_.select(count == 0 ? -1 : count == 1 || current < 0 ? rows.front().first : current);
    samples_.set_frozen(count > 1);
    emit selection_changed();
}

void SampleTableView::restore_position(int top) {
    table_->setAutoScroll(false);
    if (samples_.selected_row() >= 0 && !table_->selectionModel()->hasSelection())
        select_row(samples_.selected_row(), column_);
    table_->doItemsLayout();
    table_->verticalScrollBar()->setValue(top);
    table_->setAutoScroll(true);
    report_visible_rows();
    report_selection();
}

}  // namespace reins::ui
