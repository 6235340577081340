#include "ui/ranks/phase_style.h"

#include <QPainter>
#include <algorithm>

#include "app/widgets/formatting.h"
#include "ui/curves/line_style.h"
#include "ui/curves/value_style.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

QColor phase_color(const QString& phase) {
    if (phase == "tools") return blend(tool_style(0).color, colors().surface, 0.5);
    for (const auto& [name, color_index] : {std::pair{"generate", 0},
                                            {"update", 1},
                                            {"reward", 2},
                                            {"reference", 3},

                                            {"evaluate", 5}}) {
        if (phase == name) return blend(value_color(color_index), colors().surface, 0.5);
    }
    return blend(colors().muted, colors().surface, phase == "checkpoint" ? 0.55 : 0.3);
}

}  // namespace

QString phase_name(const std::string& phase, const std::string& tool) {
    return app::one_line(app::qt(phase == "tools" && !tool.empty() ? "tools: " + tool : phase).left(48));
}

void paint_waiting(QPainter& painter, const QRectF& box) {
    painter.fillRect(box, colors().surface);
    painter.save();
    painter.setClipRect(box, Qt::IntersectClip);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(colors().muted, 1));
    // The stripes share one grid, so that they line up across rows.
    constexpr int pitch = 5;
    for (int sum = static_cast<int>(box.left() + box.top()) / pitch * pitch; sum < box.right() + box.bottom();
         sum += pitch)
        painter.drawLine(QLineF(sum - box.top(), box.top(), sum - box.bottom(), box.bottom()));
    painter.restore();
}

void paint_phase(QPainter& painter, const QRectF& box, const QString& phase, double waiting,
                 const QString& full_name) {
    const QRectF working = box.adjusted(0, 0, -box.width() * std::clamp(waiting, 0.0, 1.0), 0);
    painter.fillRect(box, phase_color(phase));
    if (box.width() - working.width() >= 1) paint_waiting(painter, box.adjusted(working.width(), 0, 0, 0));
    const QFontMetrics metrics = painter.fontMetrics();
    if (box.height() < metrics.height() || working.width() < 9) return;
    // "reward" and "reference" have the same initial, so reference uses F.
    for (const QString& label :
         {full_name, phase, phase == "reference" ? QString("F") : phase.left(1).toUpper()}) {
        if (label.isEmpty() || metrics.horizontalAdvance(label) + 2 * label.size() > working.width())
            continue;
        painter.setPen(colors().text);
        return painter.drawText(working, Qt::AlignCenter, label);
    }
}

}  // namespace reins::ui
