#include "ui/ranks/rank_card.h"

#include <QGridLayout>

#include "app/widgets/formatting.h"
#include "schema/records/status.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"
#include "ui/widgets/text_line.h"

namespace reins::ui {
namespace {

QWidget* make_figure_row(std::initializer_list<std::pair<const char*, QLabel*>> figures) {
    auto* row = new QWidget;
    auto* grid = new QGridLayout(row);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(1);
    int place = 0;
    for (const auto& [name, value] : figures) {
        value->setObjectName(name);
        QLabel* title = make_label(name, "note");
        for (QLabel* label : {title, value}) label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        grid->addWidget(title, 0, place);
        grid->addWidget(value, 1, place);
        grid->setColumnStretch(place++, 1);
    }
    return row;
}

}  // namespace

RankCard::RankCard()
    : name_(make_label({}, "heading")),
      output_(make_button("Output", "quiet")),
      state_(new MarkLabel({}, MarkLabel::Look::Pill)),
      process_(new TextLine),
      phase_(make_label({}, "heading")),
      speed_(make_label({}, "heading")),
      memory_(make_label({}, "heading")),
      peak_(make_label({}, "heading")),
      use_(make_label({}, "heading")),
      heat_(make_label({}, "heading")),
      power_(make_label({}, "heading")),
      capacity_(make_label({}, "heading")),
      collective_(new TextLine) {
    setProperty("role", "card");
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    connect(output_, &QPushButton::clicked, this, [this] { emit output_wanted(rank_); });
    collective_->setObjectName("whereabouts");

    QHBoxLayout* heading = make_row(nullptr, {}, 10);
    heading->addWidget(name_);
    heading->addWidget(state_);
    heading->addWidget(process_, 1);
    heading->addWidget(output_);
    gpu_ = make_figure_row(
        {{"GPU use", use_}, {"Temperature", heat_}, {"Power", power_}, {"GPU's memory", capacity_}});

    QVBoxLayout* column = make_column(this, {16, 8, 12, 10}, 7);
    column->addLayout(heading);
    column->addWidget(make_figure_row(
        {{"Phase", phase_}, {"Tokens/s", speed_}, {"Memory", memory_}, {"Peak memory", peak_}}));
    column->addWidget(gpu_);
    column->addWidget(make_frame("rule"));
    column->addWidget(collective_);
}

void RankCard::show_rank(const RankStatus& rank) {
    rank_ = rank.rank;
    name_->setText(QString("Rank %1").arg(rank_));
    state_->setObjectName(QString("rank %1").arg(rank_));
    output_->setObjectName(QString("output %1").arg(rank_));
    output_->setAccessibleName(QString("Output of rank %1").arg(rank_));

    const Heartbeat& beat = rank.beat;
    const bool gone = rank.state == RankState::Dead || beat.phase == "ended";
    state_->set_mark(rank_mark(rank));
    restyle(this, "trouble", !is_troubled(rank) ? "none" : gone ? "danger" : "warning");
    QStringList process{app::qt(rank.host), app::qt(rank.device), QString("pid %1").arg(rank.pid),
                        app::counted(rank.threads, "thread")};
    process.removeAll(QString());
    process_->set_text(process.join(" · "));
    process_->setToolTip(plain_tip(process.join('\n')));
    phase_->setText(app::qt(beat.phase));
    speed_->setText(gone || beat.tokens_per_second <= 0 ? "–" : app::figure(beat.tokens_per_second));
    memory_->setText(gone ? "–" : app::qt(format_bytes(beat.memory_bytes)));
    peak_->setText(app::qt(format_bytes(beat.peak_memory_bytes)));
    show_gpu(rank);

    const QString in = gone || rank.state == RankState::Silent ? "Was in " : "In ";
    if (!beat.collective.empty()) {
        collective_->set_text(in + "collective ", app::qt(beat.collective));
    } else if (!beat.reward.empty() && beat.phase != "ended") {
        collective_->set_text(in + "the reward ", app::qt(beat.reward));
    } else {
        collective_->set_text(app::counted(beat.collectives_completed, "collective") + " completed");
    }
    collective_->setToolTip(beat.collective.empty() ? QString() : plain_tip(app::qt(beat.collective)));
}

void RankCard::show_gpu(const RankStatus& rank) {
    gpu_->setVisible(rank.beat.gpu.has_value());
    const GpuHealth gpu = rank.beat.gpu.value_or(GpuHealth{});
    const auto whole = [](std::optional<double> value, const QString& unit) {
        return value ? QString::number(*value, 'f', 0) + unit : "–";
    };
    use_->setText(whole(gpu.use_percent, "%"));
    heat_->setText(whole(gpu.celsius, " °C"));
    power_->setText(whole(gpu.watts, " W"));
    capacity_->setText(
        gpu.memory_total_bytes ? app::qt(format_bytes(static_cast<int64_t>(*gpu.memory_total_bytes))) : "–");
}

}  // namespace reins::ui
