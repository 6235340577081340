#include "ui/prompts/prompts_page.h"

#include <QLineEdit>
#include <QLocale>
#include <QTabBar>
#include <QTimer>

#include "app/prompts/prompt_table.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/prompts/prompt_actions.h"
#include "ui/prompts/prompt_table_view.h"
#include "ui/prompts/solved_bar.h"
#include "ui/theme/icon.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {
namespace {

constexpr int kPromptSearchDelayMs = 200;

// The first tab is for all prompts.
index::PromptClass prompt_class_of_tab(int tab) {
    return static_cast<index::PromptClass>(tab - 1);
}

}  // namespace

PromptsPage::PromptsPage(app::AttachedRun& run)
    : run_(run),
      prompts_(new app::PromptTable(run.sample_service(), this)),
      controls_(new QWidget),
      solved_(new SolvedBar),
      search_(new QLineEdit),
      classes_(make_tab_bar("prompt classes", QStringList(index::kPromptClasses + 1))),
      failure_(new Banner("Try again")),
      view_(new PromptTableView(*prompts_)),
      notice_(new NoticeStack(view_)),
      footer_(new QWidget),
      activity_(make_paragraph({}, "note")) {
    Banner* exported = Banner::dismissable();
    exported->setObjectName("exported prompts");
    failure_->setObjectName("prompts failure");
    notice_->setObjectName("prompts notice");
    activity_->setObjectName("prompt activity");
    classes_->setAccessibleName("Filter by class");
    classes_->setElideMode(Qt::ElideRight);
    search_->setObjectName("prompt filter");
    search_->setAccessibleName("Search the prompts");
    search_->setPlaceholderText("Search the prompts");
    search_->setClearButtonEnabled(true);
    search_->addAction(make_icon(Icon::Search, ColorRole::Muted), QLineEdit::LeadingPosition);
    search_->setFixedWidth(230);
    auto* actions = new PromptActions(run, *prompts_, *view_, *exported);

    QHBoxLayout* top = make_row();
    top->addWidget(solved_, 1);
    top->addWidget(search_);
    QVBoxLayout* controls = make_column(controls_, {}, 2);
    controls->addLayout(top);
    controls->addWidget(classes_);
    QHBoxLayout* bottom = make_row(footer_);
    bottom->addWidget(activity_, 1);
    bottom->addWidget(actions);
    QVBoxLayout* column = make_column(this, {kPageMargin, 10, kPageMargin, kGap}, 8);
    for (QWidget* widget : std::initializer_list<QWidget*>{controls_, failure_, exported})
        column->addWidget(widget);
    column->addWidget(notice_, 1);
    column->addWidget(footer_);
    setFocusProxy(view_);

    connect_filters();
    connect(failure_, &Banner::action_triggered, prompts_, &app::PromptTable::retry);
    connect(view_, &PromptTableView::opened, this, &PromptsPage::open_samples);
    connect(view_, &PromptTableView::selection_changed, this, &PromptsPage::show_activity);
    connect(actions, &PromptActions::open_requested, this, &PromptsPage::open_samples);
    connect(actions, &PromptActions::fork_requested, this, &PromptsPage::fork_without_requested);
    connect(prompts_, &app::PromptTable::changed, this, &PromptsPage::show_state);
    connect(&run.sample_service(), &app::SampleService::summary_changed, this, &PromptsPage::show_state);
    connect(&run, &app::AttachedRun::status_changed, this, &PromptsPage::show_notice);
    show_state();
}

void PromptsPage::connect_filters() {
    connect(solved_, &SolvedBar::chosen, this, [this](const index::SolvedChoice& choice) {
        index::LedgerRequest request = prompts_->request();
        request.solved = choice;
        prompts_->set_request(request);
    });
    connect(classes_, &QTabBar::currentChanged, this, [this](int tab) {
        index::LedgerRequest request = prompts_->request();
        request.classes.clear();
        if (tab > 0) request.classes.push_back(prompt_class_of_tab(tab));
        prompts_->set_request(request);
    });
    auto* delay = new QTimer(this);
    delay->setSingleShot(true);
    connect(search_, &QLineEdit::textChanged, delay, [delay] { delay->start(kPromptSearchDelayMs); });
    connect(search_, &QLineEdit::returnPressed, view_, qOverload<>(&QWidget::setFocus));
    connect(delay, &QTimer::timeout, this, [this] {
        index::LedgerRequest request = prompts_->request();
        request.search = search_->text().toStdString();
        prompts_->set_request(request);
    });
}

void PromptsPage::showEvent(QShowEvent* /*event*/) {
    prompts_->set_visible(true);
}

void PromptsPage::hideEvent(QHideEvent* /*event*/) {
    prompts_->set_visible(false);
}

void PromptsPage::open_samples(int row) {
    if (row < 0 || row >= prompts_->rowCount()) return;
    const index::LedgerReply& ledger = prompts_->ledger();
    app::SampleFilter filter{.is_eval = false};
    if (ledger.since_step > 0) filter.step.low = ledger.since_step + 1;
    if (ledger.has_rows) {
        filter.row.low = filter.row.high = static_cast<double>(ledger.ids[row]);
    } else if (const index::LedgerPrompt* prompt = prompts_->at(row)) {
        filter.prompt_key = app::qt(prompt->prompt_key);
    } else {
        return;
    }
    emit samples_requested(filter);
}

void PromptsPage::show_state() {
    const app::SampleService& service = run_.sample_service();
    const QString failure =
        app::abbreviated(service.failure().isEmpty() ? prompts_->failure() : service.failure());
    if (failure != failure_->text()) failure_->show_message(failure);
    const bool has_prompts = prompts_->ledger().total > 0;
    controls_->setVisible(has_prompts);
    footer_->setVisible(has_prompts);
    // Otherwise the old rule would replace what the user has just chosen.
    if (!prompts_->is_searching() || !failure.isEmpty())
        solved_->show_rule(prompts_->ledger().rule, service.summary().rewards);
    show_classes();
    show_notice();
    show_activity();
}

void PromptsPage::show_classes() {
    const ByName<int64_t>& counts = prompts_->ledger().counts;
    const auto with_count = [](const QString& title, int64_t count) {
        return title + "  " + QLocale(QLocale::English).toString(qlonglong{count});
    };
    int64_t all = 0;
    for (int tab = 1; tab < classes_->count(); ++tab) {
        const index::PromptClass prompt_class = prompt_class_of_tab(tab);
        const int64_t count = tab <= std::ssize(counts) ? counts[tab - 1].second : 0;
        all += count;
        classes_->setTabText(tab, with_count(app::prompt_class_title(prompt_class), count));
        classes_->setTabToolTip(tab, app::prompt_class_definition(prompt_class));
        classes_->setTabVisible(tab, prompt_class != index::PromptClass::Unscored || count > 0 ||
                                         tab == classes_->currentIndex());
    }
    classes_->setTabText(0, with_count("All", all));
}

void PromptsPage::show_notice() {
    const index::LedgerReply& ledger = prompts_->ledger();
    if (prompts_->rowCount() > 0) {
        notice_->show_content();
    } else if (!failure_->text().isEmpty()) {
        notice_->show_notice("The prompts cannot be read", "Fix the error above, and try again.");
    } else if (prompts_->is_searching() || run_.sample_service().summary().indexing) {
        notice_->show_notice("Reading the prompts…",
                             "They appear as the samples are indexed, which happens once.");
    } else if (ledger.total > 0) {
        notice_->show_notice("No prompt matches", "Choose another class, or clear the search.");
    } else if (run_.is_live() || run_.is_loading()) {
        notice_->show_notice("No prompts yet", "They appear when a training step has recorded its samples.");
    } else {
        notice_->show_notice("No prompts",
                             ledger.has_rows
                                 ? "The run ended before it trained on any. The Log tab says why."
                                 : "Its trainer reported no samples. The Curves tab has its metrics.");
    }
}

void PromptsPage::show_activity() {
    const index::LedgerReply& ledger = prompts_->ledger();
    const index::SampleFacts& summary = run_.sample_service().summary();
    QStringList parts;
    if (const int tab = classes_->currentIndex(); tab > 0) {
        parts << app::prompt_class_definition(prompt_class_of_tab(tab));
    } else {
        parts << "A visit is a step that drew the prompt.";
    }
    if (ledger.since_step > 0)
        parts << QString("The data changed after step %1, so only later steps count.").arg(ledger.since_step);
    if (summary.has_passes) parts << "Only the last scored pass counts.";
    if (summary.indexing) parts << QString("Indexing, %1%.").arg(summary.percent_indexed());
    if (prompts_->is_behind()) parts << "Updates are paused. Esc clears the selection.";
    activity_->setText(parts.join(' '));
}

}  // namespace reins::ui
