#include "ui/ranks/timeline_card.h"

#include <QPainter>
#include <algorithm>

#include "ui/ranks/phase_style.h"
#include "ui/ranks/phase_timeline.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/elided_label.h"

namespace reins::ui {
namespace {

// Lists only the phases that this run has been through.
class PhaseLegend : public QWidget {
public:
    explicit PhaseLegend(const app::PhaseHistory& history) : history_(history) {}

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        QRectF swatch(0, height() / 2.0 - 8, 16, 16);
        const auto add_name = [&](const QString& name) {
            painter.setFont(scaled_font(0.92));
            painter.setPen(colors().text);
            painter.drawText(QRectF(swatch.right() + 5, 0, width(), height()), Qt::AlignVCenter, name);
            swatch.translate(33 + painter.fontMetrics().horizontalAdvance(name), 0);
        };
        paint_waiting(painter, swatch);
        add_name("waiting for others");
        for (const char* phase : kPhases) {
            if (std::ranges::count(history_.spans(0), phase, &PhaseSpan::phase) == 0) continue;
            painter.setFont(scaled_font(0.85));
            paint_phase(painter, swatch, phase, 0);
            add_name(phase);
        }
    }

private:
    const app::PhaseHistory& history_;
};

}  // namespace

TimelineCard::TimelineCard(PhaseTimeline* timeline, const app::PhaseHistory& history) {
    setProperty("role", "card");
    auto* range = new ComboBox;
    range->setAccessibleName("Range of the timeline");
    for (const int spans : {16, 80, static_cast<int>(app::kMaxSpansPerRank)})
        range->addItem(QString("Last %1 phases").arg(spans), spans);
    const auto apply_range = [timeline, range] {
        timeline->set_visible_spans(range->currentData().toUInt());
    };
    connect(range, &QComboBox::currentIndexChanged, this, apply_range);

    auto* legend = new PhaseLegend(history);
    legend->setFixedHeight(18);
    auto* details = new ElidedLabel;
    details->setObjectName("span figures");
    connect(timeline, &PhaseTimeline::hovered, this, [details, legend](const QString& text) {
        details->set_text(text.isEmpty() ? "Hover over a phase for its timing." : "", text);
        legend->update();
    });
    apply_range();

    QHBoxLayout* heading = make_row(nullptr, {}, 12);
    heading->addWidget(make_label("Phases", "heading"));
    heading->addWidget(details, 1);
    heading->addWidget(range);
    QVBoxLayout* column = make_column(this, {16, 8, 12, 10}, 4);
    column->addLayout(heading);
    column->addWidget(legend);
    column->addSpacing(2);
    column->addWidget(timeline);
}

}  // namespace reins::ui
