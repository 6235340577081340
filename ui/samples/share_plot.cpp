#include "ui/samples/share_plot.h"

#include <QMouseEvent>
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

constexpr int kMostShareBars = 120;
constexpr int kShareAxisWidth = 42;

double share_of_bar(const SharePlot::Bar& bar) {
    return static_cast<double>(bar.matching) / static_cast<double>(std::max<int64_t>(1, bar.samples));
}

}  // namespace

SharePlot::SharePlot(app::SampleService& service) : question_(service, {1000, 10}) {
    setObjectName("share by step");
    setAccessibleName("The search's share of samples by step");
    setProperty("role", "card");
    setFont(scaled_font(0.92));
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    setMinimumHeight(84);
    question_.set_paused(true);
    connect(&question_, &app::StandingQuestion::failed, this, qOverload<>(&QWidget::update));
}

void SharePlot::show_filter(const app::SampleFilter& filter) {
    steps_ = filter.step;
    app::SampleFilter whole_run = filter;
    whole_run.step = {};
    const Json wanted = filter.text.isEmpty() ? Json() : app::filter_json(whole_run);
    if (std::exchange(asked_, wanted) != wanted) {
        shares_ = {};
        answered_ = false;
        question_.withdraw();
        if (!wanted.is_null()) {
            question_.pose(
                [this] {
                    return Json{{"ask", "share"}, {"filter", asked_}, {"bins", kMostShareBars}};
                },
                to_shares,
                [this](Shares shares) {
                    shares_ = std::move(shares);
                    answered_ = true;
                    update();
                });
        }
    }
    setAccessibleDescription(heading());
    update();
}

SharePlot::Shares SharePlot::to_shares(const Json& reply) {
    Shares shares{.width = reply.at("width").get<int>()};
    for (size_t i = 0; i < reply.at("steps").size(); ++i) {
        shares.bars.push_back({reply.at("steps").at(i).get<int>(), reply.at("matching").at(i).get<int64_t>(),
                               reply.at("of").at(i).get<int64_t>()});
    }
    return shares;
}

QRectF SharePlot::plot_area() const {
    const int line = fontMetrics().height();
    return QRectF(rect()).adjusted(kShareAxisWidth, line + 18, -14, -line - 6);
}

QRectF SharePlot::bar_area(const Bar& bar) const {
    const QRectF plot = plot_area();
    const double per_step = plot.width() / (bars().back().step + shares_.width - bars().front().step);
    return {plot.left() + per_step * (bar.step - bars().front().step), plot.top(), per_step * shares_.width,
            plot.height()};
}

app::Bounds SharePlot::steps_of(const Bar& bar) const {
    return {bar.step, bar.step + shares_.width - 1};
}

const SharePlot::Bar* SharePlot::bar_nearest(double x) const {
    if (bars().empty()) return nullptr;
    return &*std::ranges::min_element(
        bars(), {}, [&](const Bar& bar) { return std::abs(bar_area(bar).center().x() - x); });
}

const SharePlot::Bar* SharePlot::chosen_bar() const {
    const auto found =
        std::ranges::find_if(bars(), [this](const Bar& bar) { return steps_of(bar) == steps_; });
    return found != bars().end() ? &*found : nullptr;
}

QString SharePlot::heading() const {
    const Bar* bar = pointer_x_ ? bar_nearest(*pointer_x_) : chosen_bar();
    if (bar == nullptr) return {};
    return QString("%1 %2: %3 of %4")
        .arg(shares_.width == 1 ? "step" : "steps",
             app::bounds_text(steps_of(*bar), false).replace('-', u'–'),
             app::percent(bar->matching, bar->samples), app::counted(bar->samples, "sample"));
}

QString SharePlot::emptiness() const {
    if (asked_.is_null()) return "Choose a phrase, or search, to see when it appeared.";
    if (!question_.failure().isEmpty()) return app::in_brief(question_.failure());
    if (!answered_) return "Counting…";
    return std::ranges::any_of(bars(), &Bar::matching) ? QString() : "It is found at no step.";
}

void SharePlot::paintEvent(QPaintEvent* event) {
    QFrame::paintEvent(event);
    const Colors& c = colors();
    const int line = fontMetrics().height();
    const QRectF top(12, 5, width() - 26, line + 4);
    QPainter painter(this);
    painter.setFont(scaled_font(1, QFont::DemiBold));
    painter.setPen(c.text);
    painter.drawText(top, Qt::AlignVCenter, "Share by step");
    painter.setFont(font());
    painter.setPen(c.muted);
    if (const QString words = emptiness(); !words.isEmpty())
        return painter.drawText(rect().adjusted(12, line + 8, -12, -8), Qt::AlignCenter | Qt::TextWordWrap,
                                words);
    const QString figures = heading();
    painter.drawText(top, Qt::AlignVCenter | Qt::AlignRight,
                     figures.isEmpty() ? "click a step to filter" : figures);

    const QRectF plot = plot_area();
    const Bar& tallest = *std::ranges::max_element(bars(), {}, share_of_bar);
    const QRectF beside(0, plot.top() - line / 2.0, plot.left() - 5, line);
    painter.drawText(beside, Qt::AlignRight,
                     QString::number(100 * share_of_bar(tallest), 'g',
                                     share_of_bar(tallest) > 0.99   ? 3
                                     : share_of_bar(tallest) < 0.01 ? 1
                                                                    : 2) +
                         '%');
    painter.drawText(beside.translated(0, plot.height()), Qt::AlignRight, "0");
    const QRectF under(plot.left(), plot.bottom() + 2, plot.width(), line);
    painter.drawText(under, Qt::AlignLeft, QString("step %1").arg(bars().front().step));
    painter.drawText(under, Qt::AlignRight, QString::number(bars().back().step + shares_.width - 1));
    painter.fillRect(QRectF(plot.left(), plot.top(), plot.width(), 1), c.border);
    painter.fillRect(QRectF(plot.left(), plot.bottom(), plot.width(), 1), c.border);

    const Bar* pointed = pointer_x_ ? bar_nearest(*pointer_x_) : nullptr;
    for (const Bar& bar : bars()) {
        QRectF area = bar_area(bar);
        const bool kept =
            bar.step + shares_.width > steps_.low.value_or(0) && bar.step <= steps_.high.value_or(INFINITY);
        if (&bar == pointed || (kept && !steps_.is_open()))
            painter.fillRect(area, blend(c.text, c.surface, 0.1));
        if (kept && !steps_.is_open())
            painter.fillRect(QRectF(area.left(), area.bottom(), area.width(), 3), c.text);
        if (bar.matching == 0) continue;
        // A single match matters, so no bar that has one is too low to see.
        area.setTop(area.bottom() - std::max(2.0, area.height() * share_of_bar(bar) / share_of_bar(tallest)));
        area.setWidth(std::max(1.0, area.width() - 1));
        painter.fillRect(area, kept ? c.accent : blend(c.accent, c.surface, 0.45));
    }
}

void SharePlot::mouseMoveEvent(QMouseEvent* event) {
    pointer_x_ = event->position().x();
    update();
}

void SharePlot::mousePressEvent(QMouseEvent* event) {
    const Bar* bar = bar_nearest(event->position().x());
    if (bar != nullptr && event->button() == Qt::LeftButton)
        emit steps_chosen(bar == chosen_bar() ? app::Bounds{} : steps_of(*bar));
}

void SharePlot::leaveEvent(QEvent* /*event*/) {
    pointer_x_.reset();
    update();
}

// The arrows go from one bar with matches to the next.
void SharePlot::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape) return emit steps_chosen({});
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
    if (next != nullptr) emit steps_chosen(steps_of(*next));
}

void SharePlot::showEvent(QShowEvent* /*event*/) {
    question_.set_paused(false);
}

void SharePlot::hideEvent(QHideEvent* /*event*/) {
    question_.set_paused(true);
}

}  // namespace reins::ui
