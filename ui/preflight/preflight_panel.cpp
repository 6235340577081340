#include "ui/preflight/preflight_panel.h"

#include <QScrollArea>
#include <QScrollBar>
#include <QStackedWidget>
#include <QTabBar>

#include "app/preflight/preflight.h"
#include "app/widgets/formatting.h"
#include "ui/preflight/data_page.h"
#include "ui/preflight/dry_run_card.h"
#include "ui/preflight/estimate_cards.h"
#include "ui/preflight/memory_card.h"
#include "ui/preflight/probe_page.h"
#include "ui/preflight/problem_card.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

using CheckState = app::Preflight::State;

Badge verdict_badge(const app::Preflight& preflight) {
    const std::vector<Problem>& problems = preflight.problems();
    switch (preflight.state()) {
        case CheckState::Refused:
            return {Icon::Cross, ColorRole::Danger,
                    QString("%1 to fix")
                        .arg(std::ranges::count(problems, Problem::Level::Error, &Problem::level))};
        case CheckState::Checking:
            return {Icon::Ring, ColorRole::Muted, "checking…"};
        case CheckState::Unknown:
            return {Icon::Alert, ColorRole::Warning, "not checked"};
        case CheckState::Passed:
            break;
    }
    const char* verdict = preflight.report().waits_for.empty() ? "ready to start" : "ready to queue";
    return problems.empty() ? Badge{Icon::Check, ColorRole::Good, verdict}
                            : Badge{Icon::Alert, ColorRole::Warning, verdict};
}

}  // namespace

PreflightPanel::PreflightPanel(app::ConfigDraft& draft, app::Preflight& preflight, app::DryRun& dry_run,
                               DraftPane& pane)
    : tabs_(make_tab_bar("panel pages", {"Plan", "Data", "Rewards"})),
      pages_(new QStackedWidget),
      import_(new SideCard("Imported")),
      probe_(new ProbePage(draft, preflight)) {
    setFixedWidth(356);
    auto* verdict = new StateBadge(verdict_badge(preflight), StateBadge::Shape::Pill);
    verdict->setObjectName("verdict");
    connect(&preflight, &app::Preflight::changed, this,
            [verdict, &preflight] { verdict->set_badge(verdict_badge(preflight)); });
    QHBoxLayout* bar = make_row(nullptr, {0, 0, 14, 0}, 0);
    bar->addWidget(tabs_, 1);
    bar->addWidget(verdict);
    QVBoxLayout* column = make_column(this, {}, 10);
    column->addLayout(bar);
    column->addWidget(pages_, 1);

    QPushButton* dismiss = make_button("Dismiss", "quiet");
    connect(dismiss, &QPushButton::clicked, this, &PreflightPanel::clear_import);
    import_->add_to_heading(dismiss);
    import_->setObjectName("import notes");
    import_->hide();
    auto* plan = new QWidget;
    QVBoxLayout* cards = make_column(plan, {0, 0, 2, kPageMargin}, 10);
    for (QWidget* card : std::initializer_list<QWidget*>{
             new DryRunCard(draft, dry_run), new ProblemCard(draft, preflight, pane), import_,
             make_sweep_card(draft), new MemoryCard(draft, preflight), make_batch_card(draft, preflight),
             make_disk_card(preflight)}) {
        cards->addWidget(card);
    }
    cards->addStretch();
    for (QWidget* page : std::initializer_list<QWidget*>{plan, new DataPage(preflight), probe_}) {
        QScrollArea* scroll_area = make_scroll_area(page);
        scroll_area->setFocusPolicy(Qt::TabFocus);
        scroll_area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        // The cards keep their width with or without a scroll bar.
        page->setFixedWidth(width() - 12);
        pages_->addWidget(scroll_area);
    }
    connect(tabs_, &QTabBar::currentChanged, pages_, &QStackedWidget::setCurrentIndex);
}

void PreflightPanel::show_page(Page page) {
    tabs_->setCurrentIndex(static_cast<int>(page));
    static_cast<QScrollArea*>(pages_->currentWidget())->verticalScrollBar()->setValue(0);
}

void PreflightPanel::go_to_page(Page page) {
    show_page(page);
    (page == Page::Rewards ? probe_ : pages_->currentWidget())->setFocus();
}

void PreflightPanel::show_import(const Imported& imported) {
    import_->clear();
    import_->add_note(QString("Read as %1. %2")
                          .arg(app::qt(imported.source),
                               imported.notes.empty()
                                   ? "Every setting was imported."
                                   : "These settings were converted, skipped or are still missing:"));
    for (const ImportNote& note : imported.notes) {
        QVBoxLayout* entry = make_column(nullptr, {0, 2, 0, 0}, 0);
        if (!note.key.empty()) entry->addWidget(make_paragraph(app::qt(note.key), "strong"));
        entry->addWidget(make_paragraph(app::qt(note.message), "note"));
        import_->body()->addLayout(entry);
    }
    import_->show();
    show_page(Page::Plan);
}

void PreflightPanel::clear_import() {
    import_->hide();
}

}  // namespace reins::ui
