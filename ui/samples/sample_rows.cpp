#include "ui/samples/sample_rows.h"

#include <QAction>
#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QTableView>
#include <algorithm>
#include <functional>

#include "app/samples/sample_table.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

using app::SampleTable;

namespace {

// Tints and underlines what the search found in a cell.
class MatchMarker : public QStyledItemDelegate {
public:
    MatchMarker(const SampleTable& samples, app::TextPlace place, QObject* parent)
        : QStyledItemDelegate(parent), samples_(samples), place_(place) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        QStyledItemDelegate::paint(painter, option, index);
        QStyleOptionViewItem cell = option;
        initStyleOption(&cell, index);
        const auto found = samples_.shown().filter.find_in(cell.text, place_);
        if (!found) return;
        // Where a script runs from the right, a character's place on the screen is not its place in the text.
        if (std::ranges::any_of(cell.text, [](QChar c) {
                return c.direction() == QChar::DirR || c.direction() == QChar::DirAL;
            }))
            return;
        const QStyle* style = option.widget->style();
        const int margin = style->pixelMetric(QStyle::PM_FocusFrameHMargin, nullptr, option.widget) + 1;
        const QRect room = style->subElementRect(QStyle::SE_ItemViewItemText, &cell, option.widget)
                               .adjusted(margin, 3, -margin, -3);
        const QFontMetricsF metrics(cell.font);
        const QRectF mark(room.left() + metrics.horizontalAdvance(cell.text.left(found->first)), room.top(),
                          metrics.horizontalAdvance(cell.text.mid(found->first, found->second)),
                          room.height());
        QColor tint = colors().held_out;
        painter->fillRect(mark.adjusted(0, mark.height() - 1, 0, 0) & room, tint);
        tint.setAlpha(45);
        painter->fillRect(mark & room, tint);
    }

private:
    const SampleTable& samples_;
    app::TextPlace place_;
};

}  // namespace

SampleRows::SampleRows(SampleTable& samples) : samples_(samples), table_(make_table("Samples", &samples)) {
    make_column(this)->addWidget(table_);
    setFocusProxy(table_);
    table_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    table_->setVerticalScrollMode(QAbstractItemView::ScrollPerItem);
    table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 9);
    table_->installEventFilter(this);
    table_->viewport()->installEventFilter(this);
    table_->setItemDelegateForColumn(SampleTable::Prompt,
                                     new MatchMarker(samples, app::TextPlace::Prompt, this));
    table_->setItemDelegateForColumn(SampleTable::Response,
                                     new MatchMarker(samples, app::TextPlace::Response, this));
    set_up_header();

    const auto add_key = [this](const QString& name, Qt::Key key, const std::function<void()>& act) {
        auto* action = new QAction(name, table_);
        action->setShortcut(key);
        action->setShortcutContext(Qt::WidgetShortcut);
        table_->addAction(action);
        connect(action, &QAction::triggered, this, act);
    };
    // A header cannot take the keyboard's focus.
    add_key("Sort by this column", Qt::Key_S, [this] {
        const QHeaderView* header = table_->horizontalHeader();
        const int column = std::max(0, table_->currentIndex().column());
        const bool flip =
            header->sortIndicatorSection() == column && header->sortIndicatorOrder() == Qt::DescendingOrder;
        table_->sortByColumn(column, flip ? Qt::AscendingOrder : Qt::DescendingOrder);
    });
    add_key("Select nothing", Qt::Key_Escape, [this] { table_->clearSelection(); });

    const QItemSelectionModel* selection = table_->selectionModel();
    connect(selection, &QItemSelectionModel::currentRowChanged, this, &SampleRows::tell_selection);
    connect(selection, &QItemSelectionModel::selectionChanged, this, &SampleRows::tell_selection);
    connect(table_->verticalScrollBar(), &QScrollBar::valueChanged, this, &SampleRows::tell_rows_in_view);
    connect(&samples, &SampleTable::modelAboutToBeReset, this,
            [this] { column_ = std::max(0, table_->currentIndex().column()); });
    connect(&samples, &SampleTable::top_moved, this, &SampleRows::restore_place);
    connect(&samples, &SampleTable::arranged, this, &SampleRows::fit_columns);
    fit_columns();
}

void SampleRows::set_up_header() {
    QHeaderView* header = table_->horizontalHeader();
    // With the table's own, it would look at every selected row each time that it paints.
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
                                         {SampleTable::Prompt, 24},
                                         {SampleTable::Finish, 11},
                                         {SampleTable::Rank, 8}}) {
        header->resizeSection(column, digits * digit);
    }
    header->setSectionResizeMode(SampleTable::Response, QHeaderView::Stretch);
    header->setSortIndicator(SampleTable::Step, Qt::DescendingOrder);
    table_->setSortingEnabled(true);
    header->setSortIndicatorShown(false);  // it would cover a right-aligned title; the titles carry an arrow
}

void SampleRows::fit_columns() {
    for (int column = 0; column < SampleTable::kColumns; ++column)
        table_->setColumnHidden(column, !samples_.has_use_for(column));
}

void SampleRows::sort_best_first() {
    const SampleTable::Column measure = samples_.measure();
    table_->sortByColumn(measure, measure == SampleTable::Loss ? Qt::AscendingOrder : Qt::DescendingOrder);
}

std::vector<std::pair<int, int>> SampleRows::selected_rows() const {
    std::vector<std::pair<int, int>> ranges;
    for (const QItemSelectionRange& range : table_->selectionModel()->selection())
        ranges.emplace_back(range.top(), range.bottom());
    std::ranges::sort(ranges);
    std::vector<std::pair<int, int>> stretches;
    for (const auto& [first, last] : ranges) {
        if (stretches.empty() || first > stretches.back().second + 1) stretches.emplace_back(first, last);
        stretches.back().second = std::max(stretches.back().second, last);
    }
    return stretches;
}

int64_t SampleRows::selected_count() const {
    int64_t count = 0;
    for (const auto& [first, last] : selected_rows()) count += last - first + 1;
    return count;
}

// Home and End go to the first and last row, and a first arrow starts at the rows in view.
bool SampleRows::take_key(const QKeyEvent& key) {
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

void SampleRows::select_row(int row, int column) {
    table_->selectionModel()->setCurrentIndex(
        samples_.index(row, column), QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

bool SampleRows::eventFilter(QObject* watched, QEvent* event) {
    if (watched == table_)
        return event->type() == QEvent::KeyPress && take_key(*static_cast<QKeyEvent*>(event));
    if (event->type() != QEvent::Resize) return false;
    // The detail pane opens when a row is selected, and must not cover that row.
    const int row = samples_.selected_row();
    if (row >= table_->verticalScrollBar()->value() && row <= last_in_view_) {
        QMetaObject::invokeMethod(
            this, [this] { table_->scrollTo(samples_.index(samples_.selected_row(), 0)); },
            Qt::QueuedConnection);
    }
    tell_rows_in_view();
    return false;
}

void SampleRows::tell_rows_in_view() {
    const int first = table_->verticalScrollBar()->value();
    last_in_view_ = first + table_->viewport()->height() / table_->verticalHeader()->defaultSectionSize();
    samples_.set_rows_in_view(first, last_in_view_);
}

// New rows could fall between several selected ones, so they wait.
void SampleRows::tell_selection() {
    const std::vector<std::pair<int, int>> rows = selected_rows();
    const int64_t count = selected_count();
    const int current = table_->currentIndex().row();
    samples_.select(count == 0 ? -1 : count == 1 || current < 0 ? rows.front().first : current);
    samples_.set_held(count > 1);
    emit selection_changed();
}

void SampleRows::restore_place(int top) {
    table_->setAutoScroll(false);
    if (samples_.selected_row() >= 0 && !table_->selectionModel()->hasSelection())
        select_row(samples_.selected_row(), column_);
    table_->doItemsLayout();
    table_->verticalScrollBar()->setValue(top);
    table_->setAutoScroll(true);
    tell_rows_in_view();
    tell_selection();
}

}  // namespace reins::ui
