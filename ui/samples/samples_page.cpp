#include "ui/samples/samples_page.h"

#include <QLocale>
#include <QSplitter>
#include <algorithm>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/samples/export_button.h"
#include "ui/samples/phrases_card.h"
#include "ui/samples/sample_detail.h"
#include "ui/samples/sample_rows.h"
#include "ui/samples/search_bar.h"
#include "ui/samples/share_plot.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice.h"

namespace reins::ui {

SamplesPage::SamplesPage(app::AttachedRun& run)
    : run_(run),
      search_(new SearchBar(run.sample_service())),
      count_(make_label({}, "muted")),
      activity_(make_label({}, "note")),
      failure_(new Banner("Try again")),
      damage_(Banner::dismissable()),
      phrases_(new PhrasesCard(run.sample_service())),
      share_(new SharePlot(run.sample_service())),
      rows_(new SampleRows(run.samples())),
      notice_(new NoticeOr(rows_)),
      detail_(new SampleDetail(run)),
      splitter_(new QSplitter(Qt::Vertical)) {
    Banner* exported = Banner::dismissable();
    exported->setObjectName("exported");
    failure_->setObjectName("samples failure");
    search_->add_widget(make_count());
    search_->add_widget(new ExportButton(run, *rows_, *exported));
    QHBoxLayout* cards = make_row(nullptr, {}, 8);
    cards->addWidget(phrases_, 4);
    cards->addWidget(share_, 3);
    for (QWidget* card : std::initializer_list<QWidget*>{phrases_, share_})
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    splitter_->setObjectName("samples and detail");
    splitter_->setHandleWidth(8);
    splitter_->setChildrenCollapsible(false);
    splitter_->addWidget(notice_);
    splitter_->addWidget(detail_);
    splitter_->setSizes({4200, 5800});
    QVBoxLayout* column = make_column(this, {kPageMargin, 10, kPageMargin, kGap}, 8);
    for (QWidget* widget : std::initializer_list<QWidget*>{search_, failure_, damage_, exported})
        column->addWidget(widget);
    column->addLayout(cards);
    column->addWidget(splitter_, 1);
    setFocusProxy(rows_);

    connect_search();
    connect(failure_, &Banner::action_chosen, &run.samples(), &app::SampleTable::retry);
    connect(phrases_, &PhrasesCard::reshaped, this, &SamplesPage::shape_cards);
    connect(rows_, &SampleRows::selection_changed, this, &SamplesPage::show_count);
    connect(&run.samples(), &app::SampleTable::selected_changed, this, &SamplesPage::show_selected);
    connect(&run.samples(), &app::SampleTable::arranged, this, &SamplesPage::show_state);
    connect(&run.sample_service(), &app::SampleService::progressed, this, &SamplesPage::show_state);
    connect(&run, &app::AttachedRun::status_changed, this, &SamplesPage::show_state);
    show_selected();
    show_state();
}

// Of a fixed height, so that its second line moves nothing.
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
    return box;
}

void SamplesPage::connect_search() {
    connect(search_, &SearchBar::changed, this, [this] {
        run_.samples().set_filter(search_->filter());
        share_->show_filter(search_->filter());
        phrases_->mark(search_->filter().text);
        shape_cards();
    });
    connect(search_, &SearchBar::finished, rows_, qOverload<>(&QWidget::setFocus));
    // Other filters could hide the very samples that the phrase stands for.
    connect(phrases_, &PhrasesCard::phrase_chosen, this, [this](const QString& phrase) {
        search_->set_filter(
            {.text = phrase, .match = app::TextMatch::Phrase, .place = app::TextPlace::Response});
    });
    connect(share_, &SharePlot::steps_chosen, this, [this](const app::Bounds& steps) {
        app::SampleFilter filter = search_->filter();
        filter.step = steps;
        search_->set_filter(filter);
    });
}

void SamplesPage::show_step(int step) {
    search_->set_filter({.step = {step, step}});
    rows_->sort_best_first();
}

void SamplesPage::show_sample(int step, int64_t place) {
    show_step(step);
    run_.samples().seek(place);
}

void SamplesPage::show_rising_phrases() {
    phrases_->unfold();
}

void SamplesPage::focus_filter() {
    search_->focus_search();
}

void SamplesPage::showEvent(QShowEvent* /*event*/) {
    run_.samples().set_watched(true);
}

void SamplesPage::hideEvent(QHideEvent* /*event*/) {
    run_.samples().set_watched(false);
}

void SamplesPage::resizeEvent(QResizeEvent* /*event*/) {
    phrases_->set_rows(std::clamp(height() / 130, 3, 8));
}

void SamplesPage::shape_cards() {
    const bool generates = run_.sample_service().summary().has_generations;
    phrases_->setVisible(generates);
    share_->setVisible(!run_.samples().filter().text.isEmpty() || (generates && phrases_->shows_list()));
}

void SamplesPage::show_selected() {
    const app::Sample* sample = run_.samples().selected();
    detail_->setVisible(sample != nullptr);
    detail_->show_sample(sample);
    // Two passes, or a pair, need more room. After this once, the splitter is the user's.
    if (sample != nullptr && (sample->other_pass || sample->is_of_pair()) && !std::exchange(made_room_, true))
        splitter_->setSizes({3300, 6700});
}

void SamplesPage::show_state() {
    shape_cards();
    show_count();
    show_trouble();
    const app::SampleTable& samples = run_.samples();
    const app::SampleSummary& summary = run_.sample_service().summary();
    if (samples.rowCount() > 0) {
        notice_->show_content();
    } else if (!failure_->text().isEmpty()) {
        notice_->show_notice("The samples cannot be read", "Mend the cause above, and try again.");
    } else if (summary.indexing) {
        notice_->show_notice("Reading the samples…",
                             "They appear as they are indexed. A run is indexed only once.");
    } else if (samples.is_searching() || samples.total() < summary.samples) {
        notice_->show_notice(samples.filter().keeps_all() ? "Reading the samples…" : "Searching…", {});
    } else if (samples.total() > 0) {
        notice_->show_notice("No sample matches",
                             "Shorten the text, or press Clear to drop it and every filter.");
    } else {
        notice_->show_notice("No samples", run_.is_live() || run_.is_loading()
                                               ? "They appear when the first batch has been scored."
                                               : "The run ended before it drew any. The Log tab says why.");
    }
}

void SamplesPage::show_count() {
    const app::SampleTable& samples = run_.samples();
    const app::SampleSummary& summary = run_.sample_service().summary();
    const QLocale english(QLocale::English);
    count_->setText(
        (samples.shown().filter.keeps_all() ? QString() : english.toString(samples.rowCount()) + " of ") +
        app::counted(samples.total(), "sample"));
    QString activity;
    if (const int64_t selected = rows_->selected_count(); selected > 1) {
        activity = english.toString(qlonglong{selected}) + " selected" +
                   (summary.samples > samples.total() ? "; new ones wait" : "");
    } else if (summary.is_known && summary.indexing) {
        activity = QString("indexing, %1%").arg(summary.percent_indexed);
    } else if (samples.is_searching() && summary.is_known) {
        activity = "searching…";
    }
    activity_->setText(activity);
    activity_->setHidden(activity.isEmpty());
}

void SamplesPage::show_trouble() {
    const app::SampleService& service = run_.sample_service();
    const QString failure =
        app::in_brief(service.failure().isEmpty() ? run_.samples().failure() : service.failure());
    if (failure != failure_->text()) failure_->say(failure);
    const int64_t lines = service.summary().damaged_lines;
    if (std::exchange(damaged_lines_, lines) == lines) return;
    const QString text = lines == 1
                             ? QString("Line %1 of samples.jsonl is damaged, and is left out.")
                             : app::counted(lines, "line") +
                                   " of samples.jsonl are damaged, and are left out. The first is line %1.";
    damage_->say(lines == 0 ? QString() : text.arg(service.summary().first_damaged_line),
                 Banner::Level::Warning);
}

}  // namespace reins::ui
