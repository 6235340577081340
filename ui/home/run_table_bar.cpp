#include "ui/home/run_table_bar.h"

#include <QAbstractItemView>
#include <QLineEdit>
#include <QMenu>
#include <QSignalBlocker>
#include <algorithm>

#include "app/home/run_table_model.h"
#include "app/widgets/formatting.h"
#include "ui/home/run_table_view.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"

namespace reins::ui {
namespace {

using TableChoices = QList<std::pair<QString, QVariant>>;

QComboBox* make_table_choice(const QString& name, const QString& purpose) {
    auto* choice = new ComboBox;
    choice->setObjectName(name);
    choice->setAccessibleName(purpose);
    choice->setToolTip(purpose);
    choice->setMaxVisibleItems(20);
    choice->setFixedWidth(184);
    choice->view()->setMinimumWidth(300);
    return choice;
}

// Leaves an unchanged or open list alone, since the table is rebuilt at every poll.
void set_table_choices(QComboBox* choice, const TableChoices& items, const QVariant& current) {
    if (choice->view()->isVisible()) return;
    const QSignalBlocker blocker(choice);
    TableChoices shown;
    for (int i = 0; i < choice->count(); ++i) shown.emplace_back(choice->itemText(i), choice->itemData(i));
    if (shown != items) {
        choice->clear();
        for (const auto& [text, value] : items) choice->addItem(text, value);
    }
    choice->setCurrentIndex(choice->findData(current));
}

QString column_menu_text(const app::RunColumn& column) {
    return app::one_line(column.kind == app::RunColumn::Kind::Setting ? column.key : column.title)
        .replace('&', "&&");
}

}  // namespace

RunTableBar::RunTableBar(app::RunTableModel& model, QLayout* selection_buttons)
    : model_(model),
      filter_(new QLineEdit),
      scope_(make_table_choice("sweep or tag", "Show one sweep, or the runs with a tag")),
      group_by_(
          make_table_choice("group by", "Group by a setting, for the mean over the runs of each value")) {
    filter_->setObjectName("table filter");
    filter_->setAccessibleName("Filter the runs");
    filter_->setPlaceholderText("Filter: words, lr=1e-5, eval>0.5");
    filter_->setToolTip(
        plain_tooltip("Words of a name, model, tag, state or notes.\n"
                      "Comparisons of a setting, or of eval, reward, kl or step: = != < <= > >=\nCtrl+F"));
    filter_->setClearButtonEnabled(true);
    filter_->addAction(make_icon(Icon::Search, ColorRole::Muted), QLineEdit::LeadingPosition);
    filter_->setMaximumWidth(360);
    QPushButton* columns = make_button("Columns ▾");
    columns->setObjectName("columns");
    auto* menu = new QMenu(this);
    menu->setObjectName("columns menu");

    QHBoxLayout* row = make_row(this);
    row->addWidget(filter_, 100);
    row->addWidget(scope_);
    row->addWidget(group_by_);
    row->addStretch(1);
    row->addLayout(selection_buttons);
    row->addWidget(columns);

    const auto apply = [this] {
        app::RunTableQuery query = model_.query();
        query.filter = filter_->text();
        query.sweep = scope_->currentData().toStringList().value(0);
        query.tag = scope_->currentData().toStringList().value(1);
        query.group_by = group_by_->currentData().toString();
        model_.set_query(query);
    };
    connect(filter_, &QLineEdit::textChanged, this, apply);
    connect(scope_, &QComboBox::currentIndexChanged, this, apply);
    connect(group_by_, &QComboBox::currentIndexChanged, this, apply);
    connect(columns, &QPushButton::clicked, this, [this, menu, columns] {
        fill_columns_menu(menu);
        popup_below(menu, columns);
    });
    connect(&model, &app::RunTableModel::rebuilt, this, &RunTableBar::show_choices);
    show_choices();
}

void RunTableBar::focus_filter() {
    filter_->setFocus(Qt::ShortcutFocusReason);
    filter_->selectAll();
}

void RunTableBar::clear_filters() {
    filter_->clear();
    scope_->setCurrentIndex(0);
}

void RunTableBar::show_choices() {
    const app::RunTable& table = model_.table();
    const app::RunTableQuery& query = model_.query();
    // The chosen sweep or tag stays in the list after its last run has gone.
    const auto with = [](QStringList names, const QString& chosen) {
        if (!chosen.isEmpty() && !names.contains(chosen)) names << chosen;
        return names;
    };
    TableChoices scopes = {{"All sweeps and tags", QStringList{"", ""}}};
    for (const QString& sweep : with(table.sweeps, query.sweep))
        scopes.emplace_back("Sweep: " + app::one_line(sweep), QStringList{sweep, ""});
    for (const QString& tag : with(table.tags, query.tag))
        scopes.emplace_back("Tag: " + app::one_line(tag), QStringList{"", tag});
    set_table_choices(scope_, scopes, QStringList{query.sweep, query.tag});
    scope_->setEnabled(scopes.size() > 1);

    TableChoices groupings = {{"No grouping", QString()}};
    for (const app::RunColumn& column : table.all_columns) {
        if (column.kind == app::RunColumn::Kind::Setting)
            groupings.emplace_back("Group by " + app::one_line(column.title), column.key);
    }
    groupings.emplace_back("Group by model", QString("@model"));
    groupings.emplace_back("Group by sweep", QString("@sweep"));
    if (!query.group_by.isEmpty() && std::ranges::none_of(groupings, [&](const auto& item) {
            return item.second == QVariant(query.group_by);
        }))
        groupings.emplace_back("Group by " + app::one_line(query.group_by), query.group_by);
    set_table_choices(group_by_, groupings, query.group_by);
}

void RunTableBar::fill_columns_menu(QMenu* menu) {
    qDeleteAll(menu->findChildren<QMenu*>(Qt::FindDirectChildrenOnly));
    menu->clear();
    const auto choose = [this](const QMap<QString, bool>& choices) {
        app::RunTableQuery query = model_.query();
        query.column_choices = choices;
        model_.set_query(query);
        emit columns_chosen();
    };
    QMenu* sorting = menu->addMenu("&Sort by");
    QMenu* settings = menu->addMenu("Settings that &differ");
    QMenu* evals = menu->addMenu("&Eval metrics");
    menu->addSeparator();
    for (const app::RunColumn& column : model_.table().all_columns) {
        using enum app::RunColumn::Kind;
        const QString key = column.key;
        if (column.is_shown && column.kind != Best)
            sorting->addAction(column_menu_text(column), this, [this, key] { sort_run_table(model_, key); });
        if (!column.is_optional()) continue;
        QMenu* owner = column.kind == Setting ? settings : column.kind == Eval ? evals : menu;
        QAction* action = owner->addAction(column_menu_text(column), this, [this, choose, key](bool shown) {
            QMap<QString, bool> choices = model_.query().column_choices;
            choices[key] = shown;
            choose(choices);
        });
        action->setObjectName("column " + key);
        action->setCheckable(true);
        action->setChecked(column.is_shown);
        action->setEnabled(key != model_.query().group_by);
    }
    for (QMenu* submenu : {settings, evals}) submenu->setEnabled(!submenu->isEmpty());
    menu->addSeparator();
    menu->addAction("&Reset the columns", this, [choose] { choose({}); })
        ->setEnabled(!model_.query().column_choices.isEmpty());
}

}  // namespace reins::ui
