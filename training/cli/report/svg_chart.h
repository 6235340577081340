// A line chart as inline SVG, which needs no script.
#pragma once

#include <string>
#include <vector>

#include "cli/report/reported_run.h"

namespace reins {

struct ChartLine {
    std::string name;
    size_t style = 0;  // picks a colour and a dash pattern
    const ReportedCurve* curve = nullptr;
};

std::string svg_chart(const std::string& title, const std::vector<ChartLine>& lines);
// A short piece of a line in that style, for a legend.
std::string svg_swatch(size_t style);

}  // namespace reins
