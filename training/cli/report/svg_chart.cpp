#include "cli/report/svg_chart.h"

#include <algorithm>
#include <array>

#include "cli/report/html.h"

namespace reins {
namespace {

constexpr double kChartLeft = 52;
constexpr double kChartRight = 408;
constexpr double kChartTop = 8;
constexpr double kChartBottom = 196;
constexpr size_t kChartColors = 6;  // the classes c0 to c5 of the style sheet
constexpr size_t kMaxMarkedPoints = 30;
constexpr std::array kChartDashes = {"none", "7 3", "2 3", "9 3 2 3", "12 6"};

// The numbers of colours and of dashes are coprime, so 30 styles differ, and neighbours differ in both.
std::string stroke_attributes(size_t style) {
    return fmt::format(R"(class="c{}" stroke-dasharray="{}")", style % kChartColors,
                       kChartDashes.at(style % kChartDashes.size()));
}

struct ChartAxis {
    double low = INFINITY;
    double high = -INFINITY;
    double tick = 1;

    void include(double value) {
        low = std::min(low, value);
        high = std::max(high, value);
    }
    // Widens the range to about four round ticks.
    void round(double min_tick) {
        if (low > high) low = high = 0;
        const double span = std::max(high - low, std::abs(high) * 1e-3);
        const double rough = std::max({span > 1e-300 ? span / 4 : 0.25, min_tick});
        const double power = std::pow(10, std::floor(std::log10(rough)));
        tick = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
        low = std::floor(low / tick) * tick;
        high = std::max(std::ceil(high / tick) * tick, low + tick);
    }
    std::vector<double> ticks() const {
        std::vector<double> values;
        for (int i = 0; i < 12 && low + i * tick < high + tick / 2; ++i)
            values.push_back((std::round(low / tick) + i) * tick);
        return values;
    }
    double position(double value, double from, double to) const {
        return from + (value - low) / (high - low) * (to - from);
    }
};

std::string svg_line(const ChartLine& line, const ChartAxis& x, const ChartAxis& y) {
    std::string path;
    std::string marks;
    bool is_drawing = false;
    const ReportedCurve& curve = *line.curve;
    for (size_t i = 0; i < std::min(curve.steps.size(), curve.values.size()); ++i) {
        const double at = x.position(curve.steps[i], kChartLeft, kChartRight);
        const std::string tip = fmt::format("<title>{}, step {}: {}</title>", html_text(line.name),
                                            curve.steps[i], html_number(curve.values[i]));
        const bool continues = std::exchange(is_drawing, std::isfinite(curve.values[i]));
        if (!is_drawing) {
            marks += fmt::format(R"(<text x="{:.1f}" y="{}" class="gap">×{}</text>)", at, kChartTop + 6, tip);
            continue;
        }
        const double height = y.position(curve.values[i], kChartBottom, kChartTop);
        path += fmt::format("{}{:.1f} {:.1f}", continues ? 'L' : 'M', at, height);
        if (curve.steps.size() <= kMaxMarkedPoints)
            marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2">{}</circle>)", at, height, tip);
    }
    return fmt::format(R"(<g {}><path d="{}"><title>{}</title></path>{}</g>)", stroke_attributes(line.style),
                       path, html_text(line.name), marks);
}

}  // namespace

std::string svg_chart(const std::string& title, const std::vector<ChartLine>& lines) {
    ChartAxis x{.low = 0};
    ChartAxis y;
    for (const ChartLine& line : lines) {
        for (const int step : line.curve->steps) x.include(step);
        for (const double value : line.curve->values) {
            if (std::isfinite(value)) y.include(value);
        }
    }
    const double last_step = x.high;
    x.round(1);
    x.high = std::max(last_step, 1.0);
    y.round(0);
    std::string svg =
        fmt::format(R"(<svg viewBox="0 0 420 218" role="img" aria-label="{}">)", html_text(title));
    for (const double value : y.ticks()) {
        svg += fmt::format(
            R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text class="y" x="{3}" y="{1:.1f}">{4}</text>)",
            kChartLeft, y.position(value, kChartBottom, kChartTop), kChartRight, kChartLeft - 6,
            html_number(value));
    }
    for (const double step : x.ticks()) {
        if (step > x.high) break;
        svg += fmt::format(R"(<text x="{:.1f}" y="{}">{:.0f}</text>)",
                           x.position(step, kChartLeft, kChartRight), kChartBottom + 16, step);
    }
    for (const ChartLine& line : lines) svg += svg_line(line, x, y);
    return svg + "</svg>";
}

std::string svg_swatch(size_t style) {
    return fmt::format(
        R"(<svg class="swatch" viewBox="0 0 28 8" aria-hidden="true"><path {} d="M0 4H28"/></svg>)",
        stroke_attributes(style));
}

}  // namespace reins
