#include "ui/curves/themed_plot.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ui/curves/tickers.h"
#include "ui/theme/theme.h"

namespace reins::ui {

class ThemedPlot::DataLayer : public QCPLayerable {
public:
    explicit DataLayer(ThemedPlot& plot) : QCPLayerable(&plot, "legend"), plot_(plot) {}

protected:
    QRect clipRect() const override { return plot_.axisRect()->rect().adjusted(0, -4, 8, 3); }
    void applyDefaultAntialiasingHint(QCPPainter* /*painter*/) const override {}

    // QCustomPlot also replots on its own, when the prepared data may be stale.
    void draw(QCPPainter* painter) override {
        painter->setFont(scaled_font(0.85));
        if (!plot_.stale_) plot_.draw_data(*painter);
    }

private:
    ThemedPlot& plot_;
};

ThemedPlot::ThemedPlot() {
    new DataLayer(*this);
    layer("overlay")->setMode(QCPLayer::lmLogical);  // otherwise it gets its own buffer
    setPlottingHint(QCP::phCacheLabels, false);      // cached labels are blurred at fractional positions
    // Otherwise QCustomPlot's first replot repaints from inside replot(), where our nested replot is ignored,
    // and the plot stays blank.
    setPlottingHint(QCP::phImmediateRefresh, false);
    setFocusPolicy(Qt::NoFocus);
    setAttribute(Qt::WA_NoMousePropagation, false);  // the wheel scrolls the page
    xAxis->grid()->setVisible(false);
    for (QCPAxis* side : {xAxis, yAxis}) {
        side->setTicker(round_ticker(0));
        side->setTickPen(Qt::NoPen);
        side->setSubTicks(false);
        side->setTickLabelFont(scaled_font(0.85));
        side->setLabelFont(scaled_font(0.85));
        side->setLabelPadding(2);
        side->setPadding(2);
    }
    yAxis->setBasePen(Qt::NoPen);
    axisRect()->setMinimumMargins({30, 6, 12, 0});
    apply_theme();
    connect(&Theme::instance(), &Theme::changed, this, &ThemedPlot::apply_theme);
}

void ThemedPlot::apply_theme() {
    const Colors& c = colors();
    setBackground(c.surface);
    yAxis->grid()->setPen(QPen(blend(c.border, c.surface, 0.6), 1));
    yAxis->grid()->setZeroLinePen(QPen(c.border, 1));
    xAxis->setBasePen(QPen(c.border, 1));
    for (QCPAxis* side : {xAxis, yAxis}) {
        side->setTickLabelColor(c.muted);
        side->setLabelColor(c.muted);
    }
    invalidate();
}

void ThemedPlot::invalidate() {
    stale_ = true;
    update();
}

void ThemedPlot::fit_range(QCPAxis& axis, double low, double high) {
    constexpr double max_magnitude = 1e200;  // QCustomPlot ignores a range much beyond this
    const bool is_log = axis.scaleType() == QCPAxis::stLogarithmic;
    if (low > high || (low == 0 && high == 0)) {
        low = is_log ? 0.1 : 0;
        high = 1;
    }
    if (is_log) {
        low = std::clamp(low, 1e-100, 1e100);
        high = std::clamp(high, 1e-100, 1e100);
        const double factor = high > low * (1 + 1e-9) ? std::pow(high / low, 0.1) : 2;
        return axis.setRange(low / factor, high * factor);
    }
    const QCPRange shown(std::clamp(low, -max_magnitude, max_magnitude),
                         std::clamp(high, -max_magnitude, max_magnitude));
    const double size = std::abs(shown.center());
    // The tolerance is for a constant series, which differs from its smoothed values by rounding error.
    const double padding = shown.size() > size * 1e-9 ? shown.size() * 0.1 : size * 0.5;
    axis.setRange(shown.lower - padding, shown.upper + padding);
}

double ThemedPlot::to_pixel(const QCPAxis& axis, double value) {
    if (!std::isfinite(value) || (value <= 0 && axis.scaleType() == QCPAxis::stLogarithmic)) return qQNaN();
    return std::clamp(axis.coordToPixel(value), -1e4, 1e4);
}

void ThemedPlot::draw_notice(QPainter& painter, const QString& text) const {
    painter.setFont(scaled_font(0.92));
    painter.setPen(colors().muted);
    painter.drawText(axisRect()->rect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap, text);
}

void ThemedPlot::draw_for_export(QCPPainter& painter, QSize size) {
    stale_ = false;
    prepare(size);
    toPainter(&painter, size.width(), size.height());
    invalidate();
}

void ThemedPlot::paintEvent(QPaintEvent* event) {
    if (std::exchange(stale_, false) || !qFuzzyCompare(bufferDevicePixelRatio(), devicePixelRatioF())) {
        setBufferDevicePixelRatio(devicePixelRatioF());
        setViewport(rect());
        prepare(size());
        // replot() schedules another paint, which would double the cost of a frame.
        setAttribute(Qt::WA_UpdatesDisabled);
        replot(rpQueuedRefresh);
        setAttribute(Qt::WA_UpdatesDisabled, false);
    }
    QCustomPlot::paintEvent(event);
    QPainter painter(this);
    painter.setClipRect(axisRect()->rect().adjusted(0, -4, 8, 2));
    draw_cursor(painter);
}

void ThemedPlot::resizeEvent(QResizeEvent* /*event*/) {
    invalidate();
}

void ThemedPlot::wheelEvent(QWheelEvent* event) {
    event->ignore();
}

}  // namespace reins::ui
