// Which of a run's samples are wanted, and in what order.
#pragma once

#include <QString>
#include <map>
#include <optional>

#include "base/json/json.h"

namespace reins::app {

// Both ends are included.
struct Bounds {
    std::optional<double> low;
    std::optional<double> high;

    bool is_open() const { return !low && !high; }
    bool operator==(const Bounds&) const = default;
};

enum class TextMatch { Anywhere, Phrase, Words };
enum class TextPlace { All, Response, Prompt, Columns };

struct SampleFilter {
    QString text;  // in any letter case
    TextMatch match = TextMatch::Anywhere;
    TextPlace place = TextPlace::All;
    Bounds step;
    Bounds reward;
    Bounds length;
    Bounds rank;
    QString finish;
    std::optional<bool> held_out;
    std::optional<QString> set;  // empty for samples of no named set
    std::map<QString, QString> columns;

    bool keeps_all() const;
    // The start and size of its text's first occurrence, or its first word's, in a text from that place.
    std::optional<std::pair<qsizetype, qsizetype>> find_in(const QString& whole, TextPlace from) const;
    bool operator==(const SampleFilter&) const = default;
};

struct SampleSearch {
    SampleFilter filter;
    QString sort_key;
    bool descending = false;
    std::optional<int64_t> upto;  // only the run's first so many samples count
};

// As `reins samples --filter` and its service take it.
Json filter_json(const SampleFilter& filter, std::optional<int64_t> upto = {});

// Of "12", "10-20", "10..20", "10:20", "10-", ">= 10" or "<= 20"; with `is_signed`, a leading minus is a
// sign. Open for an empty text, and nothing for one that is no range.
std::optional<Bounds> parse_bounds(const QString& text, bool is_signed);
// The text that parses to them.
QString bounds_text(const Bounds& bounds, bool is_signed);
// "12", "10 to 20", "≥ 10" or "≤ 20"
QString bounds_in_words(const Bounds& bounds);

}  // namespace reins::app
