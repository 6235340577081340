#include "ui/samples/search_bar.h"

#include <QAbstractItemView>
#include <QActionGroup>
#include <QMenu>
#include <array>
#include <functional>

#include "app/samples/sample_service.h"
#include "app/samples/sample_table.h"
#include "app/widgets/formatting.h"
#include "ui/samples/bounds_field.h"
#include "ui/samples/filter_panel.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {
namespace {

constexpr int kTypingDebounceMs = 120;
constexpr int kSplitChoicesWithoutSets = 3;

}  // namespace

SearchBar::SearchBar(const app::SampleService& service)
    : service_(service),
      text_(new QLineEdit),
      scope_(make_button({})),
      step_(new BoundsField("step", false)),
      split_(new ComboBox),
      more_(make_button("Filters")),
      clear_(make_button("Clear", "quiet")),
      row_(make_row(nullptr, {}, 6)),
      chips_(new QWidget) {
    text_->setObjectName("sample filter");
    text_->setPlaceholderText("Search every sample");
    text_->setAccessibleName("Search the samples");
    text_->addAction(make_icon(Icon::Search, ColorRole::Muted), QLineEdit::LeadingPosition);
    text_->setMinimumWidth(120);
    scope_->setObjectName("search scope");
    scope_->setToolTip("How the search matches, and where it looks");
    scope_->setMenu(make_scope_menu());
    step_->setFixedWidth(96);
    set_up_split();
    more_->setObjectName("more filters");
    more_->setToolTip("Rewards, length, rank, finish reason, tools and data columns");
    clear_->setObjectName("clear filters");
    clear_->setToolTip("Clear the search and every filter");
    chips_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    make_row(chips_, {}, 6);

    row_->addWidget(text_, 1);
    for (QWidget* widget : std::initializer_list<QWidget*>{scope_, step_, split_, more_, clear_})
        row_->addWidget(widget);
    QVBoxLayout* column = make_column(this, {}, 6);
    column->addLayout(row_);
    column->addWidget(chips_);

    debounce_timer_.setSingleShot(true);
    debounce_timer_.setInterval(kTypingDebounceMs);
    connect(&debounce_timer_, &QTimer::timeout, this, &SearchBar::changed);
    const auto read_fields = [this] {
        app::SampleFilter filter = filter_;
        filter.text = text_->text();
        filter.step = step_->bounds();
        set_filter_debounced(filter);
    };
    connect(text_, &QLineEdit::textEdited, this, read_fields);
    connect(step_, &BoundsField::bounds_edited, this, read_fields);
    for (QLineEdit* field : std::initializer_list<QLineEdit*>{text_, step_}) {
        connect(field, &QLineEdit::returnPressed, this, [this] {
            set_filter(filter_);
            emit finished();
        });
    }
    connect(more_, &QPushButton::clicked, this, [this] {
        auto* panel = new FilterPanel(filter_, service_.summary(), this);
        connect(panel, &FilterPanel::edited, this, &SearchBar::set_filter_debounced);
        panel->popup_below(more_);
    });
    connect(clear_, &QPushButton::clicked, this, [this] {
        set_filter({});
        text_->setFocus();
    });
    show_filter();
}

QMenu* SearchBar::make_scope_menu() {
    auto* menu = new QMenu(this);
    const auto add_group = [this, menu]<typename Kind>(Kind app::SampleFilter::*field,
                                                       const QStringList& names) {
        auto* group = new QActionGroup(menu);
        for (const QString& name : names) {
            const auto kind = static_cast<Kind>(group->actions().size());
            QAction* action = menu->addAction(name, this, [this, field, kind] {
                app::SampleFilter filter = filter_;
                filter.*field = kind;
                set_filter(filter);
            });
            action->setCheckable(true);
            group->addAction(action);
            connect(menu, &QMenu::aboutToShow, this,
                    [this, action, field, kind] { action->setChecked(filter_.*field == kind); });
        }
    };
    add_group(&app::SampleFilter::match,
              {"&Text, also inside a word", "&Phrase of whole words", "All these &words, in any order"});
    menu->addSeparator();
    add_group(&app::SampleFilter::field, {"In &all fields", "In &responses", "In pr&ompts",
                                          "In data &columns", "In too&l calls", "In tools' r&esults"});
    const auto offer_episode_scopes = [this, scopes = menu->actions().last(2)] {
        for (QAction* scope : scopes) scope->setVisible(service_.summary().has_episodes);
    };
    connect(&service_, &app::SampleService::summary_changed, this, offer_episode_scopes);
    offer_episode_scopes();
    return menu;
}

void SearchBar::set_up_split() {
    split_->addItems({"All samples", "Training", "Eval"});
    split_->setObjectName("split filter");
    split_->setAccessibleName("Filter by split");
    split_->setFixedWidth(120);
    split_->view()->setMinimumWidth(220);
    connect(split_, &QComboBox::activated, this, [this](int index) {
        app::SampleFilter filter = filter_;
        const QVariant set = split_->currentData();
        filter.is_eval = index > 0 ? std::optional(index > 1) : std::nullopt;
        filter.set = set.isValid() ? std::optional(set.toString()) : std::nullopt;
        set_filter(filter);
    });
    connect(&service_, &app::SampleService::summary_changed, this, &SearchBar::list_sets);
    list_sets();
}

void SearchBar::list_sets() {
    for (const std::string& name : service_.summary().sets) {
        const QString set = app::qt(name);
        if (split_->count() == kSplitChoicesWithoutSets) {
            split_->addItem("Eval, in no named set", QString(""));
            split_->setFixedWidth(150);
        }
        if (split_->findData(set) < 0) split_->addItem("Eval: " + app::one_line(set), set);
    }
}

void SearchBar::set_filter(const app::SampleFilter& filter) {
    filter_ = filter;
    debounce_timer_.stop();
    show_filter();
    emit changed();
}

void SearchBar::set_filter_debounced(const app::SampleFilter& filter) {
    filter_ = filter;
    debounce_timer_.start();
    show_filter();
}

void SearchBar::focus_search() {
    text_->setFocus();
    text_->selectAll();
}

void SearchBar::add_widget(QWidget* widget) {
    row_->addWidget(widget);
}

void SearchBar::show_filter() {
    constexpr std::array matches = {"In", "Phrase in", "Words in"};
    constexpr std::array scopes = {" all fields", " responses", " prompts", " columns", " calls", " results"};
    if (text_->text() != filter_.text) text_->setText(filter_.text);
    scope_->setText(QString(matches.at(static_cast<size_t>(filter_.match))) +
                    scopes.at(static_cast<size_t>(filter_.field)));
    step_->set_bounds(filter_.step);
    split_->setCurrentIndex(filter_.set        ? split_->findData(*filter_.set)
                            : !filter_.is_eval ? 0
                            : *filter_.is_eval ? 2
                                               : 1);
    clear_->setEnabled(filter_ != app::SampleFilter{});
    show_chips();
}

void SearchBar::show_chips() {
    auto* row = static_cast<QHBoxLayout*>(chips_->layout());
    clear_layout(row);
    const auto add = [&](const QString& name, const QString& value,
                         const std::function<void(app::SampleFilter&)>& drop) {
        const QString description = app::one_line(name + ' ' + value);
        QPushButton* chip = make_button(
            fontMetrics().elidedText(description, Qt::ElideMiddle, 220).replace('&', "&&"), "small");
        chip->setObjectName("chip " + name);
        chip->setIcon(make_icon(Icon::Cross, ColorRole::Muted));
        chip->setIconSize({12, 12});
        chip->setToolTip(plain_tooltip("Remove the filter: " + description));
        chip->setAccessibleName("Remove the filter: " + description);
        connect(chip, &QPushButton::clicked, this, [this, drop] {
            app::SampleFilter filter = filter_;
            drop(filter);
            more_->setFocus();
            set_filter(filter);
        });
        row->addWidget(chip);
    };
    for (const auto& range : {std::pair{"reward", &app::SampleFilter::reward},
                              {"length", &app::SampleFilter::length},
                              {"rank", &app::SampleFilter::rank},
                              {"row", &app::SampleFilter::row},
                              {"turns", &app::SampleFilter::turns},
                              {"calls", &app::SampleFilter::calls}}) {
        if ((filter_.*range.second).is_unbounded()) continue;
        add(range.first, app::describe_bounds(filter_.*range.second),
            [range](app::SampleFilter& filter) { filter.*range.second = {}; });
    }
    for (const auto& reward : filter_.rewards)
        add(reward.first, app::describe_bounds(reward.second),
            [name = reward.first](app::SampleFilter& filter) { filter.rewards.erase(name); });
    if (!filter_.prompt_key.isEmpty())
        add("one", "prompt", [](app::SampleFilter& filter) { filter.prompt_key.clear(); });
    if (!filter_.finish.isEmpty())
        add("finish", "= " + app::format_finish_reason(filter_.finish),
            [](app::SampleFilter& filter) { filter.finish.clear(); });
    if (!filter_.tool.isEmpty())
        add("tool", "= " + filter_.tool, [](app::SampleFilter& filter) { filter.tool.clear(); });
    if (!filter_.failure.isEmpty())
        add("failure", "= " + app::format_failure(filter_.failure),
            [](app::SampleFilter& filter) { filter.failure.clear(); });
    for (const auto& column : filter_.columns)
        add(column.first, "= " + column.second,
            [column](app::SampleFilter& filter) { filter.columns.erase(column.first); });
    chips_->setHidden(row->count() == 0);
    row->addStretch();
    chain_tab_order(layout(), text_);
}

}  // namespace reins::ui
