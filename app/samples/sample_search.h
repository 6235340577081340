// The filter and sort order for a run's samples.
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

    bool is_unbounded() const { return !low && !high; }
    bool operator==(const Bounds&) const = default;
};

enum class TextMatch { Anywhere, Phrase, Words };
enum class SearchField { All, Response, Prompt, Columns, Calls, Results };

struct SampleFilter {
    QString text;  // case-insensitive
    TextMatch match = TextMatch::Anywhere;
    SearchField field = SearchField::All;
    Bounds step;
    Bounds reward;
    Bounds length;
    Bounds rank;
    Bounds row;          // of the data
    QString prompt_key;  // one prompt, in a run that records no rows
    QString finish;
    Bounds turns;
    Bounds calls;
    QString tool;
    QString failure;  // a kind, "any" or "none"
    std::optional<bool> is_eval;
    std::optional<QString> set;  // an empty string selects samples in no named set
    std::map<QString, QString> columns;
    std::map<QString, Bounds> rewards;  // by name; none is unbounded

    bool matches_all() const;
    // The start and length of the first match of `text` (of its first word, for TextMatch::Words) in a string
    // taken from the field `from`.
    std::optional<std::pair<qsizetype, qsizetype>> find_in(const QString& haystack, SearchField from) const;
    bool operator==(const SampleFilter&) const = default;
};

struct SampleSearch {
    SampleFilter filter;
    QString sort_key;
    bool descending = false;
    std::optional<int64_t> upto;  // consider only the run's first `upto` samples
};

// The format that `reins samples --filter` and the sample service accept.
Json filter_json(const SampleFilter& filter, std::optional<int64_t> upto = {});

// Parses "12", "10-20", "10..20", "10:20", "10-", ">= 10" or "<= 20". With `is_signed`, a leading minus is a
// sign. Returns unbounded for empty text, and nullopt for an invalid range.
std::optional<Bounds> parse_bounds(const QString& text, bool is_signed);
// The inverse of parse_bounds().
QString bounds_text(const Bounds& bounds, bool is_signed);
// "12", "10 to 20", "≥ 10" or "≤ 20"
QString describe_bounds(const Bounds& bounds);

}  // namespace reins::app
