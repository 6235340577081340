// Figures and states in the words that the window shows.
#pragma once

#include <QString>
#include <cstdint>
#include <optional>
#include <string>

namespace reins {
struct Config;
struct Status;
}  // namespace reins

namespace reins::app {

inline QString qt(const std::string& text) {
    return QString::fromStdString(text);
}

// About three significant digits, with a true minus sign. "NaN", "∞", and a dash for no value.
QString figure(std::optional<double> value);
// With fixed decimals, so that a column lines up.
QString column_figure(std::optional<double> value);
// "1 sample", "1,024 samples"
QString counted(int64_t count, const QString& noun);
// "407 MB"
QString size_in_words(int64_t bytes);
// "12%", "0.4%", and never 0% or 100% for what is not quite so.
QString percent(int64_t part, int64_t whole);
// Line breaks and other control characters as visible signs, cut to what a table cell could show.
QString one_line(const QString& text);
// "first" or "second"
QString pass_in_words(int pass);
// At most three short lines: the first and the last two, leaving out the frames of a traceback.
QString in_brief(const QString& text);

// "step 12 of 40 · 4 min left", or what the run does instead of stepping.
QString progress_in_words(const Status& status);
// "reward 2.3", or where there is none "loss 0.69". Empty before the first step.
QString outcome_in_words(const Status& status);
// "12 ms", "1.25 s", "4 min"
QString seconds_in_words(double seconds);
// Samples per step, per rank and per update, and the passes that follow, a sentence a line.
QString batch_in_words(const Config& config);

}  // namespace reins::app
