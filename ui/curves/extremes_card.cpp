#include "ui/curves/extremes_card.h"

#include "app/run/record_parsing.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"

namespace reins::ui {
namespace {

// The previous step's samples stay this long, so that moving the cursor does not cause flicker.
constexpr int kExtremesOverdueMs = 250;

}  // namespace

ExtremesCard::ExtremesCard(app::SampleService& service)
    : service_(service),
      query_(service, {30, 1}),
      title_(make_label({}, "strong")),
      rows_{make_extreme_row(0), make_extreme_row(1)} {
    setProperty("role", "card");
    QPushButton* all = make_button("Show this step's samples", "quiet");
    all->setObjectName("step samples");
    connect(all, &QPushButton::clicked, this, &ExtremesCard::samples_requested);
    QHBoxLayout* heading = make_row(nullptr, {7, 0, 2, 2});
    heading->addWidget(title_, 1);
    heading->addWidget(all);
    QVBoxLayout* column = make_column(this, {7, 8, 8, 7}, 0);
    column->addLayout(heading);
    for (const Row& row : rows_) column->addWidget(row.button);

    overdue_timer_.setSingleShot(true);
    connect(&overdue_timer_, &QTimer::timeout, this, [this] {
        extremes_.reset();
        show_extremes();
    });
    connect(&service, &app::SampleService::summary_changed, this, &ExtremesCard::show_extremes);
    connect(&query_, &app::LiveQuery::failed, this, [this] { overdue_timer_.start(0); });
    query_.set_paused(true);
    query_.set_query(
        [this] { return index::ExtremesRequest{.step = requested_step_ = step_, .max_chars = 4000}; },
        to_extremes,
        [this](Extremes extremes) {
            extremes_ = std::move(extremes);
            requested_step_ == step_ ? overdue_timer_.stop() : overdue_timer_.start(kExtremesOverdueMs);
            show_extremes();
        });
    show_extremes();
}

ExtremesCard::Row ExtremesCard::make_extreme_row(size_t side) {
    const Row row{make_button({}, "quiet"), make_label({}, "strong"), new ElidedLabel};
    row.button->setObjectName(side == 0 ? "best sample" : "worst sample");
    row.button->setAccessibleName("Open the " + row.button->objectName());
    row.button->setToolTip(row.button->accessibleName());
    row.button->setCursor(Qt::PointingHandCursor);
    row.text->setObjectName(row.button->objectName() + " text");
    QLabel* name = make_label(side == 0 ? "Best" : "Worst", "muted");
    name->setFixedWidth(fontMetrics().horizontalAdvance("Worst") + 4);
    row.value->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    row.value->setMinimumWidth(46);
    QHBoxLayout* cells = make_row(row.button, {7, 0, 7, 0}, 14);
    cells->addWidget(name);
    cells->addWidget(row.value);
    cells->addWidget(row.text, 1);
    connect(row.button, &QPushButton::clicked, this, [this, side] {
        if (!extremes_ || !extremes_->at(side).sample) return;
        emit sample_requested(extremes_->at(side).sample->step, extremes_->at(side).sample->ordinal);
    });
    return row;
}

ExtremesCard::Extremes ExtremesCard::to_extremes(const index::ExtremesReply& reply) {
    const auto extreme = [](const std::optional<index::RowWithPartner>& found) {
        if (!found) return Extreme();
        return Extreme{app::to_sample(found->row), found->partner.is_null()
                                                       ? std::nullopt
                                                       : std::optional(app::to_sample(found->partner))};
    };
    return {extreme(reply.best), extreme(reply.worst)};
}

void ExtremesCard::show_step(int step) {
    if (std::exchange(step_, step) == step) return;
    query_.schedule();
    if (!overdue_timer_.isActive()) overdue_timer_.start(kExtremesOverdueMs);
    show_extremes();
}

void ExtremesCard::show_extremes() {
    const index::SampleFacts& summary = service_.summary();
    const bool by_reward = summary.measure == index::Measure::Reward;
    const bool by_margin = summary.measure == index::Measure::Margin;
    title_->setText(QString("Step %1").arg(step_) + (by_reward   ? ""
                                                     : by_margin ? ", pairs by margin"
                                                                 : ", examples by loss"));
    const QString placeholder = !query_.failure().isEmpty()
                                    ? "The samples cannot be read: " + query_.failure()
                                : service_.has_summary() && summary.indexing
                                    ? QString("Indexing the samples, %1%…").arg(summary.percent_indexed())
                                : extremes_ ? "No scored sample."
                                            : "…";
    for (size_t side = 0; side < rows_.size(); ++side) {
        const Row& row = rows_.at(side);
        if (!extremes_ || !extremes_->at(side).sample) {
            row.value->setText(app::format_fixed_number(std::nullopt));
            row.text->set_text(placeholder);
            continue;
        }
        const auto& [sample, rejected] = extremes_->at(side);
        row.value->setText(app::format_fixed_number(by_reward   ? sample->reward
                                                    : by_margin ? sample->margin
                                                                : sample->loss));
        const QString separator = sample->user_message.isEmpty() && !sample->is_in_pair() ? "" : " → ";
        const auto clipped = [](const QString& text) {
            return text.size() > 40 ? text.left(39) + "…" : text;
        };
        row.text->set_text(sample->prompt_gist().right(200) + separator,
                           rejected ? clipped(sample->response) + "   chosen over   " + rejected->response
                                    : sample->response);
    }
}

void ExtremesCard::showEvent(QShowEvent* /*event*/) {
    query_.set_paused(false);
}

void ExtremesCard::hideEvent(QHideEvent* /*event*/) {
    query_.set_paused(true);
}

}  // namespace reins::ui
