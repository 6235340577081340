#include "cli/terminal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <sstream>

#include "base/files/files.h"

namespace reins {
namespace {

constexpr std::string_view kClearLine = "\r\033[K";

int terminal_columns() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string format_progress(const Status& status) {
    std::vector<std::string> parts;
    if (status.reward) parts.push_back(fmt::format("reward {:.3f}", *status.reward));
    if (status.loss) parts.push_back(fmt::format("loss {:.4f}", *status.loss));
    if (status.kl) parts.push_back(fmt::format("KL {:.2f}", *status.kl));
    if (status.seconds_left) parts.push_back(format_duration(*status.seconds_left) + " left");
    return fmt::format("{}", fmt::join(parts, "  "));
}

std::string format_stack_and_log(const std::string& stack, const std::string& log) {
    std::string text;
    for (const auto& [title, lines] : {std::pair{"Its stack", &stack}, {"The end of its log", &log}}) {
        if (lines->empty()) continue;
        text += fmt::format("\n  {}:", title);
        std::istringstream stream(*lines);
        for (std::string line; std::getline(stream, line);) text += "\n    " + line;
    }
    return text;
}

Terminal::Terminal() : interactive_(::isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb") {}

Terminal::~Terminal() {
    if (bar_drawn_) std::cerr << kClearLine;
}

void Terminal::print_line(const std::string& text) {
    std::cerr << fmt::format("{}{}\n", std::exchange(bar_drawn_, false) ? kClearLine : "", text);
}

void Terminal::show_line(const std::string& text) {
    if (!interactive_) return print_line(text);
    std::cerr << fmt::format("{}{}", kClearLine, text);
    bar_drawn_ = true;
}

void Terminal::draw(double fraction, const std::string& before, const std::string& after) {
    // Leave one column free: a full line would wrap and could not be redrawn.
    const int available = terminal_columns() - 1 - static_cast<int>(before.size());
    constexpr int text_columns = 54;  // the text has priority over the bar
    const int width = std::clamp(available - text_columns, 0, 30);
    const int filled = static_cast<int>(std::clamp(fraction, 0.0, 1.0) * width);
    std::string bar;
    for (int i = 0; i < width; ++i) bar += i < filled ? "█" : "░";
    std::cerr << fmt::format("{}{} {} {}", kClearLine, before, bar,
                             after.substr(0, std::max(0, available - 2 - width)));
    bar_drawn_ = true;
}

void Terminal::show(const Download& download) {
    const std::string what = fmt::format("{} ({})", download.file, format_bytes(download.total_bytes));
    if (interactive_) {
        const double fraction = static_cast<double>(download.done_bytes) /
                                static_cast<double>(std::max<int64_t>(1, download.total_bytes));
        draw(fraction, fmt::format("download {:3.0f}%", 100 * fraction), what);
    } else if (std::exchange(download_, what) != what) {
        print_line("Downloading " + what);
    }
}

void Terminal::show(const Status& status) {
    if (std::exchange(pending_, status.pending) != "stop" && status.pending == "stop") {
        print_line(
            "Saving and stopping at the end of this step. A second Ctrl-C stops at once, without saving.");
    }
    if (status.download) return show(*status.download);
    const std::string step = fmt::format("step {}/{}", status.step, status.steps);
    if (!interactive_) {
        if (status.state != RunState::Running || !(status.reward || status.loss)) step_ = status.step;
        if (std::exchange(step_, status.step) != status.step)
            print_line(step + "  " + format_progress(status));
    } else if (!has_ended(status.state)) {
        const bool in_phase = status.state == RunState::Running && !status.ranks.empty();
        draw(static_cast<double>(status.step) / status.steps, step,
             format_progress(status) + "  " +
                 (in_phase ? status.ranks.front().heartbeat.phase : to_string(status.state)));
    } else if (status.reward || status.loss) {
        print_line(step + "  " + format_progress(status));
    }
}

}  // namespace reins
