#include "ui/ranks/rank_card.h"

#include <QGridLayout>

#include "app/widgets/formatting.h"
#include "schema/records/status.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

QWidget* make_stat_row(std::initializer_list<std::pair<const char*, QLabel*>> stats) {
    auto* row = new QWidget;
    auto* grid = new QGridLayout(row);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(1);
    int column = 0;
    for (const auto& [name, value] : stats) {
        value->setObjectName(name);
        QLabel* title = make_label(name, "note");
        for (QLabel* label : {title, value}) label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        grid->addWidget(title, 0, column);
        grid->addWidget(value, 1, column);
        grid->setColumnStretch(column++, 1);
    }
    return row;
}

}  // namespace

RankCard::RankCard()
    : name_(make_label({}, "heading")),
      output_(make_button("Output", "quiet")),
      state_(new StateBadge({}, StateBadge::Shape::Pill)),
      process_(new ElidedLabel),
      phase_(make_label({}, "heading")),
      speed_(make_label({}, "heading")),
      memory_(make_label({}, "heading")),
      peak_(make_label({}, "heading")),
      utilization_(make_label({}, "heading")),
      temperature_(make_label({}, "heading")),
      power_(make_label({}, "heading")),
      capacity_(make_label({}, "heading")),
      collective_(new ElidedLabel) {
    setProperty("role", "card");
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    connect(output_, &QPushButton::clicked, this, [this] { emit output_requested(rank_); });
    collective_->setObjectName("whereabouts");

    QHBoxLayout* heading = make_row(nullptr, {}, 10);
    heading->addWidget(name_);
    heading->addWidget(state_);
    heading->addWidget(process_, 1);
    heading->addWidget(output_);
    gpu_ = make_stat_row({{"GPU use", utilization_},
                          {"Temperature", temperature_},
                          {"Power", power_},
                          {"GPU's memory", capacity_}});

    QVBoxLayout* column = make_column(this, {16, 8, 12, 10}, 7);
    column->addLayout(heading);
    column->addWidget(make_stat_row(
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

    const Heartbeat& heartbeat = rank.heartbeat;
    const bool gone = rank.state == RankState::Dead || heartbeat.phase == "ended";
    state_->set_badge(rank_badge(rank));
    set_style_property(this, "trouble", !is_unhealthy(rank) ? "none" : gone ? "danger" : "warning");
    QStringList process{app::qt(rank.host), app::qt(rank.device), QString("pid %1").arg(rank.pid),
                        app::counted(rank.threads, "thread")};
    process.removeAll(QString());
    process_->set_text(process.join(" · "));
    process_->setToolTip(plain_tooltip(process.join('\n')));
    phase_->setText(app::qt(heartbeat.phase));
    speed_->setText(
        gone || heartbeat.tokens_per_second <= 0 ? "–" : app::format_number(heartbeat.tokens_per_second));
    memory_->setText(gone ? "–" : app::qt(format_bytes(heartbeat.memory_bytes)));
    peak_->setText(app::qt(format_bytes(heartbeat.peak_memory_bytes)));
    show_gpu(rank);

    const QString in = gone || rank.state == RankState::Silent ? "Was in " : "In ";
    if (!heartbeat.collective.empty()) {
        collective_->set_text(in + "collective ", app::qt(heartbeat.collective));
    } else if (!heartbeat.reward.empty() && heartbeat.phase != "ended") {
        collective_->set_text(in + "the reward ", app::qt(heartbeat.reward));
    } else if (heartbeat.phase == "tools") {
        collective_->set_text(in + (heartbeat.tool.empty() ? "the environment" : "the tool "),
                              app::qt(heartbeat.tool));
    } else {
        collective_->set_text(app::counted(heartbeat.collectives_completed, "collective") + " completed");
    }
    collective_->setToolTip(heartbeat.collective.empty() ? QString()
                                                         : plain_tooltip(app::qt(heartbeat.collective)));
}

void RankCard::show_gpu(const RankStatus& rank) {
    gpu_->setVisible(rank.heartbeat.gpu.has_value());
    const GpuHealth gpu = rank.heartbeat.gpu.value_or(GpuHealth{});
    const auto rounded = [](std::optional<double> value, const QString& unit) {
        return value ? QString::number(*value, 'f', 0) + unit : "–";
    };
    utilization_->setText(rounded(gpu.use_percent, "%"));
    temperature_->setText(rounded(gpu.celsius, " °C"));
    power_->setText(rounded(gpu.watts, " W"));
    capacity_->setText(
        gpu.memory_total_bytes ? app::qt(format_bytes(static_cast<int64_t>(*gpu.memory_total_bytes))) : "–");
}

}  // namespace reins::ui
