#include "ui/samples/samples_page.h"

#include <QLocale>
#include <QSplitter>
#include <algorithm>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/alerts/live_change_dialog.h"
#include "ui/samples/export_button.h"
#include "ui/samples/match_rate_plot.h"
#include "ui/samples/phrases_card.h"
#include "ui/samples/sample_detail.h"
#include "ui/samples/sample_table_view.h"
#include "ui/samples/search_bar.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {

SamplesPage::SamplesPage(app::AttachedRun& run)
    : run_(run),
      search_(new SearchBar(run.sample_service())),
      count_(make_label({}, "muted")),
      activity_(make_label({}, "note")),
      newest_(make_button("Jump to newest", "quiet")),
      weights_(make_button("Weights…")),
      failure_(new Banner("Try again")),
      damaged_banner_(Banner::dismissable()),
      phrases_(new PhrasesCard(run.sample_service())),
      match_rate_(new MatchRatePlot(run.sample_service())),
      rows_(new SampleTableView(run.samples())),
      notice_(new NoticeStack(rows_)),
      detail_(new SampleDetail(run)),
      splitter_(new QSplitter(Qt::Vertical)) {
    Banner* exported = Banner::dismissable();
    exported->setObjectName("exported");
    failure_->setObjectName("samples failure");
    search_->add_widget(make_count());
    weights_->setObjectName("reward weights");
    weights_->setToolTip("See how other reward weights would reorder the groups (Ctrl+Shift+G)");
    weights_->setShortcut(QKeySequence("Ctrl+Shift+G"));
    search_->add_widget(weights_);
    search_->add_widget(new ExportButton(run, *rows_, *exported));
    QHBoxLayout* cards = make_row(nullptr, {}, 8);
    cards->addWidget(phrases_, 4);
    cards->addWidget(match_rate_, 3);
    for (QWidget* card : std::initializer_list<QWidget*>{phrases_, match_rate_})
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    splitter_->setObjectName("samples and detail");
    splitter_->setHandleWidth(8);
    splitter_->setChildrenCollapsible(false);
    splitter_->addWidget(notice_);
    splitter_->addWidget(detail_);
    splitter_->setSizes({5000, 5000});
    QVBoxLayout* column = make_column(this, {kPageMargin, 10, kPageMargin, kGap}, 8);
    for (QWidget* widget : std::initializer_list<QWidget*>{search_, failure_, damaged_banner_, exported})
        column->addWidget(widget);
    column->addLayout(cards);
    column->addWidget(splitter_, 1);
    setFocusProxy(rows_);

    connect_search();
    connect(failure_, &Banner::action_triggered, &run.samples(), &app::SampleTable::retry);
    connect(weights_, &QPushButton::clicked, this, &SamplesPage::weights_requested);
    connect(newest_, &QPushButton::clicked, this, [this] {
        app::SampleFilter filter = search_->filter();
        filter.step = {};
        search_->set_filter(filter);
        rows_->show_newest();
    });
    connect(rows_, &SampleTableView::scrolled, this, &SamplesPage::show_count);
    const auto offer_weights = [this] { weights_->setVisible(can_preview_weights(run_)); };
    connect(&run, &app::AttachedRun::config_changed, this, offer_weights);
    connect(&run, &app::AttachedRun::status_changed, this, [this, offer_weights, was_own = false]() mutable {
        if (std::exchange(was_own, run_.is_own()) != run_.is_own()) offer_weights();
    });
    offer_weights();
    connect(phrases_, &PhrasesCard::layout_changed, this, &SamplesPage::update_cards);
    connect(rows_, &SampleTableView::selection_changed, this, &SamplesPage::show_count);
    connect(&run.samples(), &app::SampleTable::selected_changed, this, &SamplesPage::show_selected);
    connect(&run.samples(), &app::SampleTable::results_changed, this, &SamplesPage::show_state);
    connect(&run.sample_service(), &app::SampleService::summary_changed, this, &SamplesPage::show_state);
    connect(&run, &app::AttachedRun::status_changed, this, &SamplesPage::show_state);
    show_selected();
    show_state();
}

// The height is fixed, so that nothing moves when the second line appears.
QWidget* SamplesPage::make_count() {
    auto* box = new QWidget;
    box->setFixedHeight(32);
    box->setMinimumWidth(130);
    count_->setObjectName("sample count");
    activity_->setObjectName("sample activity");
    QVBoxLayout* column = make_column(box, {0, 0, 4, 0}, 0);
    for (QLabel* label : {count_, activity_}) {
        label->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
        column->addWidget(label);
    }
    newest_->setObjectName("jump to newest");
    newest_->setToolTip("Close the sample, and show the newest samples as they arrive (Ctrl+Up)");
    newest_->setShortcut(QKeySequence("Ctrl+Up"));
    newest_->setStyleSheet("padding: 0;");
    newest_->setFont(scaled_font(0.92));
    column->addWidget(newest_, 0, Qt::AlignRight);
    return box;
}

void SamplesPage::connect_search() {
    connect(search_, &SearchBar::changed, this, [this] {
        run_.samples().set_filter(search_->filter());
        match_rate_->show_filter(search_->filter());
        phrases_->highlight(search_->filter().text);
        update_cards();
    });
    connect(search_, &SearchBar::finished, rows_, qOverload<>(&QWidget::setFocus));
    // Replaces the entire filter, since other filters could hide the samples that contain the phrase.
    connect(phrases_, &PhrasesCard::phrase_selected, this, [this](const QString& phrase) {
        search_->set_filter(
            {.text = phrase, .match = app::TextMatch::Phrase, .field = app::SearchField::Response});
    });
    connect(match_rate_, &MatchRatePlot::steps_selected, this, [this](const app::Bounds& steps) {
        app::SampleFilter filter = search_->filter();
        filter.step = steps;
        search_->set_filter(filter);
    });
}

void SamplesPage::show_step(int step) {
    search_->set_filter({.step = {step, step}});
    rows_->sort_best_first();
}

void SamplesPage::show_sample(int step, int64_t ordinal) {
    show_step(step);
    run_.samples().seek(ordinal);
}

void SamplesPage::show_matching(const app::SampleFilter& filter) {
    search_->set_filter(filter);
}

void SamplesPage::show_rising_phrases() {
    cards_requested_ = true;
    update_cards();
    phrases_->expand();
}

void SamplesPage::focus_filter() {
    search_->focus_search();
}

void SamplesPage::showEvent(QShowEvent* /*event*/) {
    run_.samples().set_visible(true);
}

void SamplesPage::hideEvent(QHideEvent* /*event*/) {
    run_.samples().set_visible(false);
}

void SamplesPage::resizeEvent(QResizeEvent* /*event*/) {
    phrases_->set_rows(std::clamp(height() / 130, 3, 8));
    update_cards();
}

void SamplesPage::update_cards() {
    // In a low window, the table and an open sample need the space of the cards.
    constexpr int roomy_height = 660;
    cards_requested_ = cards_requested_ && !detail_->isHidden();
    const bool has_room = detail_->isHidden() || height() >= roomy_height || cards_requested_;
    const bool generates = run_.sample_service().summary().has_generations;
    phrases_->setVisible(has_room && generates);
    match_rate_->setVisible(
        has_room && (!run_.samples().filter().text.isEmpty() || (generates && phrases_->shows_list())));
}

void SamplesPage::show_selected() {
    const app::Sample* sample = run_.samples().selected();
    detail_->setVisible(sample != nullptr);
    detail_->show_sample(sample);
    update_cards();
    // Two passes, a pair or an episode need more space. Resize only once, so as not to override the user.
    if (sample != nullptr && (sample->other_pass || sample->is_in_pair() || sample->turn_count > 0) &&
        !std::exchange(enlarged_detail_, true))
        splitter_->setSizes({3300, 6700});
}

void SamplesPage::show_state() {
    update_cards();
    show_count();
    show_errors();
    const app::SampleTable& samples = run_.samples();
    const index::SampleFacts& summary = run_.sample_service().summary();
    if (samples.rowCount() > 0) {
        notice_->show_content();
    } else if (!failure_->text().isEmpty()) {
        notice_->show_notice("The samples cannot be read", "Fix the error above, and try again.");
    } else if (summary.indexing) {
        notice_->show_notice("Reading the samples…",
                             "They appear as they are indexed. A run is indexed only once.");
    } else if (samples.is_searching() || samples.total() < summary.samples) {
        notice_->show_notice(samples.filter().matches_all() ? "Reading the samples…" : "Searching…", {});
    } else if (samples.total() > 0) {
        notice_->show_notice("No sample matches",
                             "Shorten the text, or press Clear to remove it and every filter.");
    } else {
        notice_->show_notice("No samples",
                             run_.is_live() || run_.is_loading()
                                 ? "They appear when the first batch has been scored."
                                 : "The run ended before it generated any. The Log tab says why.");
    }
}

void SamplesPage::show_count() {
    const app::SampleTable& samples = run_.samples();
    const index::SampleFacts& summary = run_.sample_service().summary();
    const QLocale english(QLocale::English);
    count_->setText(
        (samples.shown().filter.matches_all() ? QString() : english.toString(samples.rowCount()) + " of ") +
        app::counted(samples.total(), "sample"));
    QString activity;
    if (const int64_t selected = rows_->selected_count(); selected > 1) {
        activity = english.toString(qlonglong{selected}) + " selected" +
                   (summary.samples > samples.total() ? "; updates paused" : "");
    } else if (run_.sample_service().has_summary() && summary.indexing) {
        activity = QString("indexing, %1%").arg(summary.percent_indexed());
    } else if (samples.is_searching() && run_.sample_service().has_summary()) {
        activity = "searching…";
    }
    activity_->setText(activity);
    activity_->setHidden(activity.isEmpty());
    newest_->setVisible(activity.isEmpty() && samples.total() > 0 &&
                        !(rows_->follows_newest() && samples.filter().step.is_unbounded()));
}

void SamplesPage::show_errors() {
    const app::SampleService& service = run_.sample_service();
    const QString failure =
        app::abbreviated(service.failure().isEmpty() ? run_.samples().failure() : service.failure());
    if (failure != failure_->text()) failure_->show_message(failure);
    const index::ReportedLines& damaged = service.summary().damaged;
    const int64_t lines = damaged.count;
    if (std::exchange(damaged_lines_, lines) == lines) return;
    const QString text = lines == 1
                             ? QString("Line %1 of samples.jsonl is damaged, and was skipped.")
                             : app::counted(lines, "line") +
                                   " of samples.jsonl are damaged, and were skipped. The first is line %1.";
    damaged_banner_->show_message(damaged.first.empty() ? QString() : text.arg(damaged.first.front()),
                                  Banner::Level::Warning);
}

}  // namespace reins::ui
