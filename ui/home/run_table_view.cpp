#include "ui/home/run_table_view.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <algorithm>
#include <map>

#include "app/home/run_table_model.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

using TableColumn = app::RunColumn::Kind;

constexpr int kRowIconSize = 14;
constexpr int kScrollBarAllowance = 24;

QIcon row_state_icon(const app::RunRow& row) {
    if (row.kind == app::RunRow::Kind::Unreadable) return make_icon(Icon::Alert, ColorRole::Warning);
    if (!row.state) return make_icon(Icon::Clock, ColorRole::Muted);
    const Badge badge = run_badge(*row.state);
    return make_icon(badge.icon, badge.color_role);
}

class RunCellDelegate : public QStyledItemDelegate {
public:
    RunCellDelegate(const app::RunTableModel& model, QObject* parent)
        : QStyledItemDelegate(parent), model_(model) {}

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        const app::RunRow& row = model_.table().rows.at(index.row());
        const TableColumn kind = model_.table().columns.at(index.column()).kind;
        if (kind == TableColumn::State ||
            (kind == TableColumn::Name && (row.is_expandable() || row.is_member))) {
            option->features |= QStyleOptionViewItem::HasDecoration;
            option->decorationSize = {
                kind == TableColumn::Name && row.is_member ? 2 * kRowIconSize : kRowIconSize, kRowIconSize};
            if (kind == TableColumn::State) {
                option->icon = row_state_icon(row);
            } else if (row.is_expandable()) {
                option->icon = make_icon(row.is_expanded ? Icon::Down : Icon::Right, ColorRole::Muted);
            }
        }
        if (kind == TableColumn::Name) {
            option->textElideMode = Qt::ElideLeft;  // names differ at their end
            if (!row.is_member) option->font.setWeight(QFont::DemiBold);
        } else if (kind == TableColumn::Best) {
            option->textElideMode = Qt::ElideNone;
        } else if (kind >= TableColumn::Started || (!row.message.isEmpty() && kind != TableColumn::State)) {
            option->palette.setColor(QPalette::Text, colors().muted);
        }
    }

private:
    const app::RunTableModel& model_;
};

}  // namespace

void sort_run_table(app::RunTableModel& model, const QString& key) {
    const std::vector<app::RunColumn>& columns = model.table().all_columns;
    const auto column = std::ranges::find(columns, key, &app::RunColumn::key);
    if (column == columns.end() || column->kind == TableColumn::Best) return;
    const bool highest_first = column->kind == TableColumn::Started || column->kind == TableColumn::Reward ||
                               (column->kind == TableColumn::Eval && ranking_sign(key.toStdString()) > 0);
    app::RunTableQuery query = model.query();
    query.descending = query.sort_by == key ? !query.descending : highest_first;
    query.sort_by = key;
    model.set_query(query);
}

RunTableView::RunTableView(app::RunTableModel& model) : model_(model) {
    set_up_table(this, "run table", &model);
    setAccessibleName("Runs");
    setItemDelegate(new RunCellDelegate(model, this));
    setSelectionMode(ExtendedSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    horizontalHeader()->setStretchLastSection(true);
    horizontalHeader()->setMinimumSectionSize(24);

    connect(horizontalHeader(), &QHeaderView::sectionClicked, this,
            [this](int column) { sort_run_table(model_, model_.table().columns.at(column).key); });
    connect(horizontalHeader(), &QHeaderView::sectionResized, this, [this](int column) {
        if (!fitting_ && horizontalHeader()->underMouse() && column < model_.columnCount())
            resized_by_user_ << model_.table().columns[column].key;
    });
    connect(this, &QTableView::clicked, this, [this](const QModelIndex& index) {
        const app::RunRow& row = model_.table().rows.at(index.row());
        const int x = viewport()->mapFromGlobal(QCursor::pos()).x() - visualRect(index).left();
        if (row.is_expandable() && index.column() == model_.column_of("@name") && x >= 0 &&
            x < 2 * kRowIconSize)
            set_expanded(row, !row.is_expanded);
    });
    connect(this, &QTableView::doubleClicked, this, [this](const QModelIndex& index) {
        const app::RunRow& row = model_.table().rows.at(index.row());
        row.is_expandable() ? set_expanded(row, !row.is_expanded) : emit open_requested();
    });
    connect(&model, &QAbstractItemModel::modelAboutToBeReset, this, &RunTableView::remember_selection);
    connect(&model, &QAbstractItemModel::modelReset, this, &RunTableView::restore_selection);
    connect(&model, &app::RunTableModel::rebuilt, this, &RunTableView::fit_columns);
}

std::vector<const app::RunRow*> RunTableView::selected_rows() const {
    std::vector<const app::RunRow*> rows;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row)
            rows.push_back(&model_.table().rows.at(row));
    }
    std::ranges::sort(rows);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    return rows;
}

const app::RunRow* RunTableView::current_row() const {
    return currentIndex().isValid() ? &model_.table().rows.at(currentIndex().row()) : nullptr;
}

void RunTableView::keyPressEvent(QKeyEvent* event) {
    const app::RunRow* row = current_row();
    const int key = event->key();
    const bool is_enter = key == Qt::Key_Return || key == Qt::Key_Enter;
    if (row != nullptr && row->is_expandable() && (is_enter || key == Qt::Key_Left || key == Qt::Key_Right)) {
        set_expanded(*row, is_enter ? !row->is_expanded : key == Qt::Key_Right);
    } else if (row != nullptr && is_enter) {
        emit open_requested();
    } else if (key == Qt::Key_Escape && selectionModel()->hasSelection()) {
        clearSelection();
    } else if (row != nullptr && key == Qt::Key_Down && !selectionModel()->hasSelection() &&
               event->modifiers() == Qt::NoModifier) {
        // Gaining focus makes the first row current without selecting it.
        selectionModel()->select(currentIndex(), QItemSelectionModel::Select | QItemSelectionModel::Rows);
    } else {
        QTableView::keyPressEvent(event);
    }
}

void RunTableView::set_expanded(const app::RunRow& row, bool expanded) {
    app::RunTableQuery query = model_.query();
    query.expanded.remove(row.id);
    if (expanded) query.expanded << row.id;
    model_.set_query(query);
}

void RunTableView::remember_selection() {
    selected_ids_.clear();
    for (const app::RunRow* row : selected_rows()) selected_ids_ << row->id;
    current_id_ = current_row() != nullptr ? current_row()->id : QString();
    scroll_position_ = verticalScrollBar()->value();
}

void RunTableView::restore_selection() {
    const int message_columns = model_.columnCount() - app::RunTableModel::kMessageColumn;
    QItemSelection selection;
    clearSpans();
    for (int i = 0; i < model_.rowCount(); ++i) {
        const app::RunRow& row = model_.table().rows[i];
        if (!row.message.isEmpty() && message_columns > 1)
            setSpan(i, app::RunTableModel::kMessageColumn, 1, message_columns);
        if (row.id == current_id_)
            selectionModel()->setCurrentIndex(model_.index(i, 1), QItemSelectionModel::NoUpdate);
        if (!selected_ids_.contains(row.id)) continue;
        // Adjacent rows share a range, since painting takes time for each range.
        const int top =
            !selection.isEmpty() && selection.back().bottom() == i - 1 ? selection.takeLast().top() : i;
        selection.select(model_.index(top, 0), model_.index(i, model_.columnCount() - 1));
    }
    selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
    updateGeometries();
    verticalScrollBar()->setValue(scroll_position_);
}

// Measures only each column's longest text, since measuring every cell would stall a long table.
void RunTableView::fit_columns() {
    const app::RunTable& table = model_.table();
    const QFontMetrics bold(scaled_font(1, QFont::DemiBold));
    const QFontMetrics heading(scaled_font(0.92, QFont::DemiBold));
    const bool is_nested = std::ranges::any_of(table.rows, &app::RunRow::is_expandable);
    std::map<int, int> widths;  // by column
    int spare = width() - kScrollBarAllowance;
    for (int i = 0; i < model_.columnCount(); ++i) {
        const app::RunColumn& column = table.columns[i];
        if (resized_by_user_.contains(column.key)) {
            spare -= columnWidth(i);
            continue;
        }
        QString longest;
        for (const app::RunRow& row : table.rows) {
            if (row.cells[i].text.size() > longest.size()) longest = row.cells[i].text;
        }
        const bool is_name = column.kind == TableColumn::Name;
        const int icons = column.kind == TableColumn::State ? 1 : is_name && is_nested ? 2 : 0;
        const int text = (is_name ? bold : fontMetrics()).horizontalAdvance(longest);
        const int title =
            heading.horizontalAdvance(model_.headerData(i, Qt::Horizontal, Qt::DisplayRole).toString());
        const int needed =
            std::max(std::min(text, is_name ? 340 : 190) + icons * (kRowIconSize + 4), title) + 24;
        spare -= widths[i] = column.kind == TableColumn::Best ? 30 : needed;
    }
    const int padding = std::clamp(spare / std::max(model_.columnCount(), 1), 0, 20);
    fitting_ = true;
    for (const auto& [column, needed] : widths) setColumnWidth(column, needed + (column > 0 ? padding : 0));
    fitting_ = false;
    horizontalHeader()->viewport()->update();
}

}  // namespace reins::ui
