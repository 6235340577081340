#include "ui/samples/match_rate_plot.h"

#include <QMouseEvent>
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

constexpr int kMaxMatchRateBars = 120;
constexpr int kMatchRateAxisWidth = 42;

double match_rate(const MatchRatePlot::Bar& bar) {
    return static_cast<double>(bar.matching) / static_cast<double>(std::max<int64_t>(1, bar.samples));
}

}  // namespace

MatchRatePlot::MatchRatePlot(app::SampleService& service) : query_(service, {1000, 10}) {
    setObjectName("share by step");
    setAccessibleName("The search's match rate by step");
    setProperty("role", "card");
    setFont(scaled_font(0.92));
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    setMinimumHeight(84);
    query_.set_paused(true);
    connect(&query_, &app::LiveQuery::failed, this, qOverload<>(&QWidget::update));
}

void MatchRatePlot::show_filter(const app::SampleFilter& filter) {
    steps_ = filter.step;
    app::SampleFilter whole_run = filter;
    whole_run.step = {};
    const Json requested = filter.text.isEmpty() ? Json() : app::filter_json(whole_run);
    if (std::exchange(requested_filter_, requested) != requested) {
        counts_ = {};
        has_reply_ = false;
        query_.clear();
        if (!requested.is_null()) {
            query_.set_query(
                [this] {
                    return index::MatchRateRequest{.filter = requested_filter_, .bins = kMaxMatchRateBars};
                },
                to_counts,
                [this](Counts counts) {
                    counts_ = std::move(counts);
                    has_reply_ = true;
                    update();
                });
        }
    }
    setAccessibleDescription(heading());
    update();
}

MatchRatePlot::Counts MatchRatePlot::to_counts(const index::MatchRateReply& reply) {
    Counts counts{.width = reply.width};
    for (size_t i = 0; i < reply.steps.size(); ++i)
        counts.bars.push_back({reply.steps[i], reply.matching.at(i), reply.samples.at(i)});
    return counts;
}

QRectF MatchRatePlot::plot_area() const {
    const int line = fontMetrics().height();
    return QRectF(rect()).adjusted(kMatchRateAxisWidth, line + 18, -14, -line - 6);
}

QRectF MatchRatePlot::bar_area(const Bar& bar) const {
    const QRectF plot = plot_area();
    const double per_step = plot.width() / (bars().back().step + counts_.width - bars().front().step);
    return {plot.left() + per_step * (bar.step - bars().front().step), plot.top(), per_step * counts_.width,
            plot.height()};
}

app::Bounds MatchRatePlot::steps_of(const Bar& bar) const {
    return {bar.step, bar.step + counts_.width - 1};
}

const MatchRatePlot::Bar* MatchRatePlot::bar_nearest(double x) const {
    if (bars().empty()) return nullptr;
    return &*std::ranges::min_element(
        bars(), {}, [&](const Bar& bar) { return std::abs(bar_area(bar).center().x() - x); });
}

const MatchRatePlot::Bar* MatchRatePlot::selected_bar() const {
    const auto found =
        std::ranges::find_if(bars(), [this](const Bar& bar) { return steps_of(bar) == steps_; });
    return found != bars().end() ? &*found : nullptr;
}

QString MatchRatePlot::heading() const {
    const Bar* bar = pointer_x_ ? bar_nearest(*pointer_x_) : selected_bar();
    if (bar == nullptr) return {};
    return QString("%1 %2: %3 of %4")
        .arg(counts_.width == 1 ? "step" : "steps",
             app::bounds_text(steps_of(*bar), false).replace('-', u'–'),
             app::percent(bar->matching, bar->samples), app::counted(bar->samples, "sample"));
}

QString MatchRatePlot::empty_text() const {
    if (requested_filter_.is_null()) return "Choose a phrase, or search, to see when it appeared.";
    if (!query_.failure().isEmpty()) return app::abbreviated(query_.failure());
    if (!has_reply_) return "Counting…";
    return std::ranges::any_of(bars(), &Bar::matching) ? QString() : "No matches at any step.";
}

void MatchRatePlot::paintEvent(QPaintEvent* event) {
    QFrame::paintEvent(event);
    const Colors& c = colors();
    const int line = fontMetrics().height();
    const QRectF top(12, 5, width() - 26, line + 4);
    QPainter painter(this);
    painter.setFont(scaled_font(1, QFont::DemiBold));
    painter.setPen(c.text);
    painter.drawText(top, Qt::AlignVCenter, "Match rate");
    painter.setFont(font());
    painter.setPen(c.muted);
    if (const QString description = empty_text(); !description.isEmpty())
        return painter.drawText(rect().adjusted(12, line + 8, -12, -8), Qt::AlignCenter | Qt::TextWordWrap,
                                description);
    const QString details = heading();
    painter.drawText(top, Qt::AlignVCenter | Qt::AlignRight,
                     details.isEmpty() ? "click a step to filter" : details);

    const QRectF plot = plot_area();
    const Bar& tallest = *std::ranges::max_element(bars(), {}, match_rate);
    const QRectF beside(0, plot.top() - line / 2.0, plot.left() - 5, line);
    painter.drawText(beside, Qt::AlignRight,
                     QString::number(100 * match_rate(tallest), 'g',
                                     match_rate(tallest) > 0.99   ? 3
                                     : match_rate(tallest) < 0.01 ? 1
                                                                  : 2) +
                         '%');
    painter.drawText(beside.translated(0, plot.height()), Qt::AlignRight, "0");
    const QRectF under(plot.left(), plot.bottom() + 2, plot.width(), line);
    painter.drawText(under, Qt::AlignLeft, QString("step %1").arg(bars().front().step));
    painter.drawText(under, Qt::AlignRight, QString::number(bars().back().step + counts_.width - 1));
    painter.fillRect(QRectF(plot.left(), plot.top(), plot.width(), 1), c.border);
    painter.fillRect(QRectF(plot.left(), plot.bottom(), plot.width(), 1), c.border);

    const Bar* hovered = pointer_x_ ? bar_nearest(*pointer_x_) : nullptr;
    for (const Bar& bar : bars()) {
        QRectF area = bar_area(bar);
        const bool kept =
            bar.step + counts_.width > steps_.low.value_or(0) && bar.step <= steps_.high.value_or(INFINITY);
        if (&bar == hovered || (kept && !steps_.is_unbounded()))
            painter.fillRect(area, blend(c.text, c.surface, 0.1));
        if (kept && !steps_.is_unbounded())
            painter.fillRect(QRectF(area.left(), area.bottom(), area.width(), 3), c.text);
        if (bar.matching == 0) continue;
        // Even a single match matters, so every non-empty bar gets a visible height.
        area.setTop(area.bottom() - std::max(2.0, area.height() * match_rate(bar) / match_rate(tallest)));
        area.setWidth(std::max(1.0, area.width() - 1));
        painter.fillRect(area, kept ? c.accent : blend(c.accent, c.surface, 0.45));
    }
}

void MatchRatePlot::mouseMoveEvent(QMouseEvent* event) {
    pointer_x_ = event->position().x();
    update();
}

void MatchRatePlot::mousePressEvent(QMouseEvent* event) {
    const Bar* bar = bar_nearest(event->position().x());
    if (bar != nullptr && event->button() == Qt::LeftButton)
        emit steps_selected(bar == selected_bar() ? app::Bounds{} : steps_of(*bar));
}

void MatchRatePlot::leaveEvent(QEvent* /*event*/) {
    pointer_x_.reset();
    update();
}

// The arrow keys move between the bars that have matches.
void MatchRatePlot::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape) return emit steps_selected({});
    if (event->key() != Qt::Key_Left && event->key() != Qt::Key_Right) return QFrame::keyPressEvent(event);
    const Bar* next = nullptr;
    for (const Bar& bar : bars()) {
        if (bar.matching == 0) continue;
        const bool fits = event->key() == Qt::Key_Left
                              ? bar.step < steps_.low.value_or(INFINITY)
                              : next == nullptr && bar.step > steps_.low.value_or(-1);
        if (fits) next = &bar;
    }
    pointer_x_.reset();
    if (next != nullptr) emit steps_selected(steps_of(*next));
}

void MatchRatePlot::showEvent(QShowEvent* /*event*/) {
    query_.set_paused(false);
}

void MatchRatePlot::hideEvent(QHideEvent* /*event*/) {
    query_.set_paused(true);
}

}  // namespace reins::ui
