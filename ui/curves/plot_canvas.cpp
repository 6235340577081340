#include "ui/curves/plot_canvas.h"

#include <cmath>

#include "app/attached_run.h"
#include "app/step_axis.h"
#include "app/wording.h"
#include "contract/metrics.h"
#include "ui/theme/glyph.h"

namespace reins::ui {
namespace {

// Ticks at 1, 2 and 5 times a power of ten, and for steps never between two.
class RoundTicker : public QCPAxisTicker {
public:
    explicit RoundTicker(double finest) : finest_(finest) {}

protected:
    double getTickStep(const QCPRange& range) override {
        double magnitude = 1;
        const double mantissa = getMantissa(range.size() / mTickCount, &magnitude);
        return std::max(finest_, magnitude * pickClosest(mantissa, {1, 2, 5, 10}));
    }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/,
                         int /*precision*/) override {
        const QString text = QString::number(tick, 'g', 6);
        return tick < 0 ? u'−' + text.mid(1) : text;
    }

private:
    double finest_;
};

}  // namespace

PlotCanvas::PlotCanvas(QString metric, app::AttachedRun& run, app::StepAxis& axis)
    : metric_(std::move(metric)),
      run_(run),
      axis_(axis),
      is_count_(describe_metric(metric_.toStdString()).value_or(Metric{}).healthy == "0") {
    // Without it a pen wider than a pixel takes half a second a frame on a noisy curve.
    setPlottingHint(QCP::phFastPolylines);
    setPlottingHint(QCP::phCacheLabels, false);  // cached labels are blurred at fractional places
    // Else the library's own first replot paints from inside, where ours is ignored, and the plot stays
    // blank.
    setPlottingHint(QCP::phImmediateRefresh, false);
    setFocusPolicy(Qt::NoFocus);
    setAttribute(Qt::WA_NoMousePropagation, false);  // the wheel scrolls the page
    xAxis->setTicker(QSharedPointer<RoundTicker>::create(1));
    yAxis->setTicker(QSharedPointer<RoundTicker>::create(is_count_ ? 1 : 0));
    xAxis->grid()->setVisible(false);
    for (QCPAxis* side : {xAxis, yAxis}) {
        side->setTickPen(Qt::NoPen);
        side->setSubTicks(false);
        side->setTickLabelFont(scaled_font(0.85));
        side->setPadding(2);
    }
    yAxis->setBasePen(Qt::NoPen);
    axisRect()->setMinimumMargins({30, 6, 10, 0});
    apply_theme();
    connect(&Theme::instance(), &Theme::changed, this, &PlotCanvas::apply_theme);
    connect(&run.splits(), &app::SampleSplits::changed, this, &PlotCanvas::start_again);
    connect(&axis, &app::StepAxis::range_changed, this, &PlotCanvas::invalidate);
    connect(&axis, &app::StepAxis::cursor_changed, this, qOverload<>(&QWidget::update));
}

void PlotCanvas::apply_theme() {
    const Colors& c = colors();
    setBackground(c.surface);
    for (Curve& curve : curves_) curve.apply_theme(is_in_split());
    for (Curve& curve : set_curves_) curve.apply_theme(is_in_split());
    const QPen grid(blend(c.border, c.surface, 0.6), 1);
    yAxis->grid()->setPen(grid);
    yAxis->grid()->setZeroLinePen(QPen(c.border, 1));
    xAxis->setBasePen(QPen(c.border, 1));
    for (QCPAxis* side : {xAxis, yAxis}) side->setTickLabelColor(c.muted);
    invalidate();
}

void PlotCanvas::invalidate() {
    stale_ = true;
    update();
}

void PlotCanvas::set_smoothing(double keep) {
    smoothing_ = is_count_ ? 0 : keep;
    start_again();
}

void PlotCanvas::start_again() {
    drop_curves();
    invalidate();
}

void PlotCanvas::drop_curves() {
    curves_.clear();
    set_curves_.clear();
    clearGraphs();
}

std::vector<const Curve*> PlotCanvas::all_curves() const {
    std::vector<const Curve*> all;
    for (const Curve& curve : curves_) all.push_back(&curve);
    for (const Curve& curve : set_curves_) all.push_back(&curve);
    return all;
}

void PlotCanvas::take_new_points() {
    const app::SampleSplits& splits = run_.splits();
    const QStringList values = splits.splits(metric_) ? splits.values() : QStringList();
    if (curves_.empty() || values != values_) {
        drop_curves();
        values_ = values;
        for (qsizetype i = 0; i < values.size(); ++i) curves_.emplace_back(*this, i, smoothing_);
        if (values.isEmpty()) curves_.emplace_back(*this, std::nullopt, smoothing_);
        for (Curve& curve : curves_) curve.apply_theme(is_in_split());
    }
    const QString held_out = app::held_out_name(metric_);
    if (values.isEmpty())
        curves_.front().extend(run_.history().series(metric_), run_.history().series(held_out));
    for (qsizetype i = 0; i < values.size(); ++i) {
        curves_.at(i).extend(splits.series(values[i], metric_), splits.series(values[i], held_out));
    }
    const QStringList& sets = run_.history().sets();
    for (qsizetype i = 0; i < sets.size(); ++i) {
        if (i == std::ssize(set_curves_)) {
            set_curves_.push_back(Curve::of_set(*this, i));
            set_curves_.back().apply_theme(is_in_split());
        }
        set_curves_.at(i).extend({}, run_.history().held_out(metric_, sets[i]));
    }
}

bool PlotCanvas::is_in_split() const {
    return !run_.splits().column().isEmpty();
}

std::optional<double> PlotCanvas::target() const {
    return metric_ == "kl/sequence" ? run_.kl_target() : std::nullopt;
}

void PlotCanvas::fit_ranges() {
    const QCPRange steps(axis_.lower(), axis_.upper());
    xAxis->setRange(steps.lower - steps.size() * 0.025, steps.upper + steps.size() * 0.025);
    std::optional<QCPRange> values;
    if (target()) values = QCPRange(*target(), *target());
    if (is_count_) values = QCPRange(0, 1);
    for (Curve& curve : curves_) curve.space_shapes(steps);
    for (const Curve* curve : all_curves()) {
        for (const QCPGraph* line : curve->graphs()) {
            bool found = false;
            const QCPRange own = line->getValueRange(found, QCP::sdBoth, xAxis->range());
            if (found) values = values ? values->expanded(own) : own;
        }
    }
    const QCPRange shown = values && *values != QCPRange(0, 0) ? *values : QCPRange(0, 1);
    const double size = std::abs(shown.center());
    // A constant still differs from its smoothed self by rounding.
    const double room = shown.size() > size * 1e-9 ? shown.size() * 0.1 : size * 0.5;
    yAxis->setRange(shown.lower - room, shown.upper + room);
    yAxis->ticker()->setTickCount(height() > 160 ? 5 : 3);
}

void PlotCanvas::paintEvent(QPaintEvent* event) {
    if (std::exchange(stale_, false) || !qFuzzyCompare(bufferDevicePixelRatio(), devicePixelRatioF())) {
        setBufferDevicePixelRatio(devicePixelRatioF());
        take_new_points();
        fit_ranges();
        replot(rpQueuedRefresh);
    }
    QCustomPlot::paintEvent(event);
    // Painted over the buffered curves, so that moving the cursor draws none of them again.
    QPainter painter(this);
    painter.setClipRect(axisRect()->rect().adjusted(0, -4, 8, 2));
    painter.setFont(scaled_font(0.85));
    paint_marks(painter);
    paint_cursor(painter);
}

void PlotCanvas::paint_marks(QPainter& painter) const {
    const QRectF area = axisRect()->rect();
    if (target()) {
        const double y = std::round(yAxis->coordToPixel(*target()));
        painter.setPen(QPen(colors().muted, 1, Qt::DashLine));
        painter.drawLine(QLineF(area.left(), y, area.right(), y));
        painter.drawText(QPointF(area.left() + 4, y - 4), "target " + app::figure(target()));
    }
    // Marks that would cover each other are drawn once.
    const auto each_place = [&](const auto& steps, const auto& draw) {
        double last = -100;
        for (const double step : steps) {
            const double x = xAxis->coordToPixel(step);
            if (x >= area.left() && x <= area.right() && std::abs(x - last) >= 6) draw(last = x);
        }
    };
    each_place(run_.events().checkpoint_steps(), [&](double x) {
        paint_glyph(painter, QRectF(x - 2.5, area.bottom() - 9, 10, 10), Glyph::Flag, colors().muted);
    });
    for (const Curve* curve : all_curves()) {
        each_place(curve->not_finite_steps(), [&](double x) {
            painter.setPen(QPen(colors().danger, 1, Qt::DotLine));
            painter.drawLine(QLineF(x, area.top() + 10, x, area.bottom()));
            paint_glyph(painter, QRectF(x - 6, area.top() - 2, 12, 12), Glyph::Cross, colors().danger);
        });
    }
}

void PlotCanvas::paint_cursor(QPainter& painter) const {
    const QRectF area = axisRect()->rect();
    const double x = xAxis->coordToPixel(axis_.cursor());
    if (axis_.has_cursor()) {
        painter.setPen(QPen(colors().muted, 1));
        painter.drawLine(QLineF(x, area.top(), x, area.bottom()));
    }
    // The dot is on the raw value, which is the figure over the plot.
    const app::Series& series = run_.history().series(metric_);
    const std::optional<qsizetype> at = series.index_at(axis_.cursor());
    if (!values_.isEmpty() || !at || !std::isfinite(series.values[*at])) return;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(colors().surface, 1.5));
    painter.setBrush(is_in_split() ? colors().muted : colors().accent);
    painter.drawEllipse(curves_.front().raw().coordsToPixels(series.steps[*at], series.values[*at]), 3.75,
                        3.75);
}

void PlotCanvas::mousePressEvent(QMouseEvent* event) {
    drag_x_ = event->position().x();
    dragged_ = false;
}

void PlotCanvas::mouseMoveEvent(QMouseEvent* event) {
    const double x = event->position().x();
    if (!event->buttons().testFlag(Qt::LeftButton)) return axis_.hover(xAxis->pixelToCoord(x));
    dragged_ = dragged_ || std::abs(x - drag_x_) > 4;
    if (dragged_) axis_.pan(xAxis->pixelToCoord(std::exchange(drag_x_, x)) - xAxis->pixelToCoord(x));
}

void PlotCanvas::mouseReleaseEvent(QMouseEvent* event) {
    if (!dragged_ && event->button() == Qt::LeftButton) axis_.pin(xAxis->pixelToCoord(event->position().x()));
}

void PlotCanvas::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    dragged_ = true;  // so that the release pins nothing
    axis_.follow_run();
}

void PlotCanvas::wheelEvent(QWheelEvent* event) {
    if (!event->modifiers().testFlag(Qt::ControlModifier)) return event->ignore();
    axis_.zoom(std::pow(0.8, event->angleDelta().y() / 120.0), xAxis->pixelToCoord(event->position().x()));
}

void PlotCanvas::leaveEvent(QEvent* /*event*/) {
    axis_.hover(std::nullopt);
}

}  // namespace reins::ui
