#include "ui/ranks/ranks_page.h"

#include <QGridLayout>
#include <QPlainTextEdit>
#include <QScrollArea>

#include "app/attached_run.h"
#include "app/wording.h"
#include "ui/parts/basics.h"
#include "ui/parts/growing_text.h"
#include "ui/parts/notice.h"
#include "ui/ranks/rank_card.h"
#include "ui/theme/theme.h"

namespace reins::ui {

RanksPage::RanksPage(app::AttachedRun& run)
    : run_(run),
      diagnosis_title_(make_label("The whole diagnosis", "strong")),
      diagnosis_(new GrowingText(18)),
      log_title_(make_label({}, "strong")),
      log_(make_text_view("End of the rank's output")),
      grid_(new QGridLayout) {
    make_read_only(diagnosis_, "Whole diagnosis");
    diagnosis_->setFont(fixed_font());
    log_->setFont(fixed_font());
    grid_->setSpacing(kGap);
    grid_->setColumnStretch(0, 1);
    grid_->setColumnStretch(1, 1);

    auto* content = new QWidget;
    QVBoxLayout* column = make_column(content, {kPageMargin, 16, kPageMargin, kPageMargin});
    column->addWidget(diagnosis_title_);
    column->addWidget(diagnosis_);
    column->addWidget(log_title_);
    column->addWidget(log_);
    column->addLayout(grid_);
    column->addStretch();
    QScrollArea* scroller = make_scroller(content);
    make_column(this)->addWidget(notice_ = new NoticeOr(scroller));
    setFocusProxy(scroller);
    connect(&run, &app::AttachedRun::status_changed, this, &RanksPage::show_status);
    show_status();
}

void RanksPage::show_status() {
    const Status status = run_.status().value_or(Status{});
    const Diagnosis diagnosis = status.diagnosis.value_or(Diagnosis{});
    // The banner over the tabs has it in brief.
    const QString whole = app::qt(diagnosis.text).trimmed();
    const bool is_long = app::in_brief(whole) != whole;
    diagnosis_title_->setVisible(is_long);
    diagnosis_->setVisible(is_long);
    if (std::exchange(diagnosis_text_, whole) != whole) {
        diagnosis_->setPlainText(whole);
        diagnosis_->moveCursor(QTextCursor::End);  // a traceback ends where it failed
    }
    log_title_->setText(diagnosis.rank ? QString("The end of rank %1's output").arg(*diagnosis.rank)
                                       : "The end of the output");
    log_title_->setVisible(!diagnosis.log.empty());
    log_->setVisible(!diagnosis.log.empty());
    if (const QString log = app::qt(diagnosis.log); log != log_->toPlainText()) {
        log_->setPlainText(log);
        log_->setFixedHeight(std::clamp(log_->blockCount(), 3, 12) * log_->fontMetrics().lineSpacing() + 28);
        log_->moveCursor(QTextCursor::End);
    }

    const auto count = static_cast<int>(status.ranks.size());
    while (cards_.size() > count) delete cards_.takeLast();
    for (int rank = 0; rank < count; ++rank) {
        if (rank == cards_.size()) {
            cards_ << new RankCard(rank);
            grid_->addWidget(cards_.back(), rank / 2, rank % 2);
            connect(cards_.back(), &RankCard::output_wanted, this,
                    [this, rank] { emit output_wanted(rank); });
        }
        cards_[rank]->show_rank(status.ranks[rank]);
    }

    if (count > 0 || is_long || !diagnosis.log.empty()) {
        notice_->show_content();
    } else if (has_ended(status.state)) {
        notice_->show_notice("No rank was started", "The Log tab says why.");
    } else {
        notice_->show_notice("The ranks have not started yet", "They start once the models' files are here.");
    }
}

}  // namespace reins::ui
