#include "ui/ranks/ranks_page.h"

#include <QGridLayout>
#include <QScrollArea>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/ranks/diagnosis_panel.h"
#include "ui/ranks/phase_timeline.h"
#include "ui/ranks/rank_card.h"
#include "ui/ranks/rank_tiles.h"
#include "ui/ranks/timeline_card.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice_stack.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {
namespace {

// More cards than this would push the timeline out of view.
constexpr size_t kMaxRankCards = 4;

}  // namespace

RanksPage::RanksPage(app::AttachedRun& run)
    : run_(run),
      content_(new QWidget),
      restart_(new Banner),
      diagnosis_(new DiagnosisPanel),
      grid_(new QGridLayout),
      tiles_(new RankTiles),
      timeline_(new PhaseTimeline(run.phases())),
      timeline_card_(new TimelineCard(timeline_, run.phases())),
      no_timeline_(make_paragraph("No timeline has been received from these ranks. A live run sends it only "
                                  "to a window on the same machine.",
                                  "note")) {
    restart_->setObjectName("restart");
    grid_->setSpacing(kGap);
    grid_->setColumnStretch(0, 1);
    grid_->setColumnStretch(1, 1);
    grid_->addWidget(tiles_, 0, 0);

    QVBoxLayout* column = make_column(content_, {kPageMargin, kGap, kPageMargin - 12, kGap});
    column->addWidget(restart_);
    column->addWidget(diagnosis_);
    column->addLayout(grid_);
    column->addWidget(timeline_card_);
    column->addWidget(no_timeline_);
    column->addStretch(1);
    QScrollArea* scroll_area = make_scroll_area(content_);
    scroll_area->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    make_column(this)->addWidget(notice_ = new NoticeStack(scroll_area));
    setFocusProxy(scroll_area);

    const auto select = [this](int rank) {
        selected_ = rank;
        show_status();
    };
    connect(tiles_, &RankTiles::rank_selected, this, select);
    connect(timeline_, &PhaseTimeline::rank_selected, this, select);
    connect(&run, &app::AttachedRun::status_changed, this, &RanksPage::show_status);
    connect(&run.events(), &app::EventTable::rowsInserted, this, &RanksPage::show_status);
}

void RanksPage::showEvent(QShowEvent* /*event*/) {
    show_status();
}

// A new diagnosis selects its rank once. After that the user's selection wins.
int RanksPage::rank_to_show(const Status& status) {
    const std::optional<int> diagnosed = status.diagnosis ? status.diagnosis->rank : std::nullopt;
    if (std::exchange(diagnosed_, diagnosed) != diagnosed && diagnosed) selected_ = diagnosed;
    if (selected_ >= 0 && *selected_ < std::ssize(status.ranks)) return *selected_;
    const auto unhealthy = std::ranges::find_if(status.ranks, is_unhealthy);
    return unhealthy != status.ranks.end() ? static_cast<int>(unhealthy - status.ranks.begin()) : 0;
}

void RanksPage::show_cards(const Status& status, std::optional<int> only) {
    const int count = only ? 1 : static_cast<int>(status.ranks.size());
    if (count != cards_.size() || tiles_->isHidden() == only.has_value()) {
        qDeleteAll(std::exchange(cards_, {}));
        for (int i = 0; i < count; ++i) {
            cards_ << new RankCard;
            grid_->addWidget(cards_.back(), i / 2, only ? 1 : i % 2, Qt::AlignTop);
            cards_.back()->show();
            connect(cards_.back(), &RankCard::output_requested, this, &RanksPage::output_requested);
        }
        chain_tab_order(content_->layout(), focusProxy());
    }
    tiles_->setVisible(only.has_value());
    if (only) tiles_->show_ranks(status.ranks, *only);
    for (int i = 0; i < count; ++i) cards_[i]->show_rank(status.ranks[only.value_or(i)]);
}

void RanksPage::show_status() {
    if (!isVisible()) return;
    const Status none;
    const Status& status = run_.status() ? *run_.status() : none;
    const app::RunEvent* restart = run_.last_restart();
    restart_->show_message(restart != nullptr && !status.diagnosis ? app::abbreviated(restart->text) : "",
                           Banner::Level::Warning);
    diagnosis_->show_diagnosis(status.diagnosis.value_or(Diagnosis{}));

    const std::optional<int> only =
        status.ranks.size() > kMaxRankCards ? std::optional(rank_to_show(status)) : std::nullopt;
    show_cards(status, only);
    timeline_->show_ranks(status.ranks, only);
    const bool has_phases = run_.phases().end() > 0;
    timeline_card_->setVisible(has_phases && !status.ranks.empty());
    no_timeline_->setVisible(!has_phases && !status.ranks.empty() && status.state != RunState::Starting);

    if (!status.ranks.empty() || !diagnosis_->isHidden() || !restart_->isHidden()) {
        notice_->show_content();
    } else if (has_ended(status.state)) {
        notice_->show_notice("No rank was started", "The Log tab says why.");
    } else {
        notice_->show_notice("The ranks have not started yet",
                             "They start once the model files are downloaded.");
    }
}

}  // namespace reins::ui
