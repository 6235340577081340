#include "ui/ranks/timeline_card.h"

#include <QPainter>
#include <algorithm>

#include "ui/ranks/phase_style.h"
#include "ui/ranks/phase_timeline.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/choice.h"
#include "ui/widgets/text_line.h"

namespace reins::ui {
namespace {

// Only of the phases that this run has gone through.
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
    auto* reach = new Choice;
    reach->setAccessibleName("Range of the timeline");
    for (const int spans : {16, 80, static_cast<int>(app::kMostSpans)})
        reach->addItem(QString("Last %1 phases").arg(spans), spans);
    const auto apply_reach = [timeline, reach] { timeline->set_reach(reach->currentData().toUInt()); };
    connect(reach, &QComboBox::currentIndexChanged, this, apply_reach);

    auto* legend = new PhaseLegend(history);
    legend->setFixedHeight(18);
    auto* figures = new TextLine;
    figures->setObjectName("span figures");
    connect(timeline, &PhaseTimeline::pointed, this, [figures, legend](const QString& text) {
        figures->set_text(text.isEmpty() ? "Point at a phase for its figures." : "", text);
        legend->update();
    });
    apply_reach();

    QHBoxLayout* heading = make_row(nullptr, {}, 12);
    heading->addWidget(make_label("Phases", "heading"));
    heading->addWidget(figures, 1);
    heading->addWidget(reach);
    QVBoxLayout* column = make_column(this, {16, 8, 12, 10}, 4);
    column->addLayout(heading);
    column->addWidget(legend);
    column->addSpacing(2);
    column->addWidget(timeline);
}

}  // namespace reins::ui
