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
#include "ui/theme/glyph.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/choice.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {
namespace {

constexpr int kTypingRestMs = 120;
constexpr int kSplitChoicesWithoutSets = 3;

}  // namespace

SearchBar::SearchBar(const app::SampleService& service)
    : service_(service),
      text_(new QLineEdit),
      scope_(make_button({})),
      step_(new BoundsField("step", false)),
      split_(new Choice),
      more_(make_button("Filters")),
      clear_(make_button("Clear", "quiet")),
      row_(make_row(nullptr, {}, 6)),
      chips_(new QWidget) {
    text_->setObjectName("sample filter");
    text_->setPlaceholderText("Search every sample");
    text_->setAccessibleName("Search the samples");
    text_->addAction(glyph_icon(Glyph::Search, Tone::Muted), QLineEdit::LeadingPosition);
    text_->setMinimumWidth(150);
    scope_->setObjectName("search scope");
    scope_->setToolTip("How the search matches, and where it looks");
    scope_->setMenu(make_scope_menu());
    step_->setFixedWidth(96);
    set_up_split();
    more_->setObjectName("more filters");
    more_->setToolTip("Reward, length, rank, finish reason and data columns");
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

    typing_.setSingleShot(true);
    typing_.setInterval(kTypingRestMs);
    connect(&typing_, &QTimer::timeout, this, &SearchBar::changed);
    const auto take_fields = [this] {
        app::SampleFilter filter = filter_;
        filter.text = text_->text();
        filter.step = step_->bounds();
        take_typed(filter);
    };
    connect(text_, &QLineEdit::textEdited, this, take_fields);
    connect(step_, &BoundsField::bounds_edited, this, take_fields);
    for (QLineEdit* field : std::initializer_list<QLineEdit*>{text_, step_}) {
        connect(field, &QLineEdit::returnPressed, this, [this] {
            set_filter(filter_);
            emit finished();
        });
    }
    connect(more_, &QPushButton::clicked, this, [this] {
        auto* panel = new FilterPanel(filter_, service_.summary(), this);
        connect(panel, &FilterPanel::edited, this, &SearchBar::take_typed);
        panel->pop_up_under(more_);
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
    add_group(&app::SampleFilter::place, {"&Anywhere", "In &responses", "In pr&ompts", "In data &columns"});
    return menu;
}

void SearchBar::set_up_split() {
    split_->addItems({"All samples", "Training", "Held out"});
    split_->setObjectName("split filter");
    split_->setAccessibleName("Filter by split");
    split_->setFixedWidth(120);
    split_->view()->setMinimumWidth(220);
    connect(split_, &QComboBox::activated, this, [this](int place) {
        app::SampleFilter filter = filter_;
        const QVariant set = split_->currentData();
        filter.held_out = place > 0 ? std::optional(place > 1) : std::nullopt;
        filter.set = set.isValid() ? std::optional(set.toString()) : std::nullopt;
        set_filter(filter);
    });
    connect(&service_, &app::SampleService::progressed, this, &SearchBar::list_sets);
    list_sets();
}

void SearchBar::list_sets() {
    for (const QString& set : service_.summary().sets) {
        if (split_->count() == kSplitChoicesWithoutSets) {
            split_->addItem("Held out, in no named set", QString(""));
            split_->setFixedWidth(150);
        }
        if (split_->findData(set) < 0) split_->addItem("Held out: " + app::one_line(set), set);
    }
}

void SearchBar::set_filter(const app::SampleFilter& filter) {
    filter_ = filter;
    typing_.stop();
    show_filter();
    emit changed();
}

void SearchBar::take_typed(const app::SampleFilter& filter) {
    filter_ = filter;
    typing_.start();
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
    constexpr std::array matches = {"Text", "Phrase", "Words"};
    constexpr std::array places = {" anywhere", " in responses", " in prompts", " in columns"};
    if (text_->text() != filter_.text) text_->setText(filter_.text);
    scope_->setText(QString(matches.at(static_cast<size_t>(filter_.match))) +
                    places.at(static_cast<size_t>(filter_.place)));
    step_->set_bounds(filter_.step);
    split_->setCurrentIndex(filter_.set         ? split_->findData(*filter_.set)
                            : !filter_.held_out ? 0
                            : *filter_.held_out ? 2
                                                : 1);
    clear_->setEnabled(filter_ != app::SampleFilter{});
    show_chips();
}

void SearchBar::show_chips() {
    auto* row = static_cast<QHBoxLayout*>(chips_->layout());
    clear_layout(row);
    const auto add = [&](const QString& name, const QString& value,
                         const std::function<void(app::SampleFilter&)>& drop) {
        const QString words = app::one_line(name + ' ' + value);
        QPushButton* chip =
            make_button(fontMetrics().elidedText(words, Qt::ElideMiddle, 220).replace('&', "&&"), "small");
        chip->setObjectName("chip " + name);
        chip->setIcon(glyph_icon(Glyph::Cross, Tone::Muted));
        chip->setIconSize({12, 12});
        chip->setToolTip(plain_tip("Remove the filter: " + words));
        chip->setAccessibleName("Remove the filter: " + words);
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
                              {"rank", &app::SampleFilter::rank}}) {
        if ((filter_.*range.second).is_open()) continue;
        add(range.first, app::bounds_in_words(filter_.*range.second),
            [range](app::SampleFilter& filter) { filter.*range.second = {}; });
    }
    if (!filter_.finish.isEmpty())
        add("finish", "= " + app::finish_in_words(filter_.finish),
            [](app::SampleFilter& filter) { filter.finish.clear(); });
    for (const auto& column : filter_.columns)
        add(column.first, "= " + column.second,
            [column](app::SampleFilter& filter) { filter.columns.erase(column.first); });
    chips_->setHidden(row->count() == 0);
    row->addStretch();
    chain_tab_order(layout(), text_);
}

}  // namespace reins::ui
