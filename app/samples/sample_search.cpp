#include "app/samples/sample_search.h"

#include <QLocale>
#include <QRegularExpression>
#include <array>
#include <cmath>

namespace reins::app {
namespace {

constexpr double kMaxBound = 1e15;
constexpr char16_t kFirstUnspacedLetter = 0x0e00;  // Thai; Chinese and Japanese come later

Json bounds_json(const Bounds& bounds) {
    const auto end = [](double value) {
        return value == std::trunc(value) ? Json(static_cast<int64_t>(value)) : Json(value);
    };
    Json range = Json::object();
    if (bounds.low) range["min"] = end(*bounds.low);
    if (bounds.high) range["max"] = end(*bounds.high);
    return range;
}

QString bound_text(std::optional<double> value) {
    return value ? QString::number(*value, 'f', QLocale::FloatingPointShortest) : QString();
}

}  // namespace

bool SampleFilter::matches_all() const {
    return *this == SampleFilter{.match = match, .field = field};
}

std::optional<std::pair<qsizetype, qsizetype>> SampleFilter::find_in(const QString& haystack,
                                                                     SearchField from) const {
    const QString part = match == TextMatch::Anywhere ? text
                         : match == TextMatch::Phrase ? text.trimmed()
                                                      : text.simplified().section(' ', 0, 0);
    // An episode's transcript has its calls and results.
    const SearchField shown_in = field >= SearchField::Calls ? SearchField::Response : field;
    if (part.isEmpty() || (field != SearchField::All && shown_in != from)) return std::nullopt;
    const auto is_inside_word = [&](qsizetype at) {
        return match != TextMatch::Anywhere && at > 0 && at < haystack.size() &&
               haystack[at - 1].isLetterOrNumber() && haystack[at].isLetterOrNumber() &&
               haystack[at].unicode() < kFirstUnspacedLetter;
    };
    for (qsizetype at = -1; (at = haystack.indexOf(part, at + 1, Qt::CaseInsensitive)) >= 0;) {
        if (!is_inside_word(at) && !is_inside_word(at + part.size())) return std::pair(at, part.size());
    }
    return std::nullopt;
}

Json filter_json(const SampleFilter& filter, std::optional<int64_t> upto) {
    constexpr std::array matches = {"text", "phrase", "words"};
    constexpr std::array fields = {"all", "response", "prompt", "columns", "calls", "results"};
    Json json = Json::object();
    if (!filter.text.isEmpty()) {
        json["search"] = filter.text.toStdString();
        json["match"] = matches.at(static_cast<size_t>(filter.match));
        json["in"] = fields.at(static_cast<size_t>(filter.field));
    }
    for (const auto& [key, bounds] : {std::pair{"step", filter.step},
                                      {"reward", filter.reward},
                                      {"length", filter.length},
                                      {"rank", filter.rank},
                                      {"row", filter.row},
                                      {"turns", filter.turns},
                                      {"calls", filter.calls}}) {
        if (!bounds.is_unbounded()) json[key] = bounds_json(bounds);
    }
    if (!filter.prompt_key.isEmpty()) json["prompt_key"] = filter.prompt_key.toStdString();
    if (!filter.finish.isEmpty()) json["finish"] = filter.finish.toStdString();
    if (!filter.tool.isEmpty()) json["tool"] = filter.tool.toStdString();
    if (!filter.failure.isEmpty()) json["failure"] = filter.failure.toStdString();
    if (filter.is_eval) json["split"] = *filter.is_eval ? "eval" : "train";
    if (filter.set) json["set"] = filter.set->toStdString();
    for (const auto& [name, value] : filter.columns)
        json["columns"][name.toStdString()] = value.toStdString();
    for (const auto& [name, bounds] : filter.rewards)
        json["rewards"][name.toStdString()] = bounds_json(bounds);
    if (upto) json["upto"] = *upto;
    return json;
}

std::optional<Bounds> parse_bounds(const QString& text, bool is_signed) {
    const QString number = is_signed ? R"(([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?))" : R"((\d+))";
    const QRegularExpression range(
        QRegularExpression::anchoredPattern(QString(R"(%1?(?:(\.\.|to|[-:])%1?)?)").arg(number)));
    QString bare = text.toLower().remove(' ').replace(u'−', '-').replace(u'–', '-');
    bare.replace(QRegularExpression("^(?:>=|≥)(.*)"), "\\1:").replace(QRegularExpression("^(?:<=|≤)"), ":");
    const QRegularExpressionMatch found = range.match(bare);
    if (!found.hasMatch()) return std::nullopt;
    const auto end = [&](int part) {
        return found.captured(part).isEmpty() ? std::nullopt : std::optional(found.captured(part).toDouble());
    };
    const Bounds bounds{end(1), found.captured(2).isEmpty() ? end(1) : end(3)};
    if (bounds.low && bounds.high && *bounds.low > *bounds.high) return std::nullopt;
    if (std::abs(bounds.low.value_or(0)) > kMaxBound || std::abs(bounds.high.value_or(0)) > kMaxBound)
        return std::nullopt;
    return bounds;
}

QString bounds_text(const Bounds& bounds, bool is_signed) {
    if (bounds.low == bounds.high) return bound_text(bounds.low);
    return bound_text(bounds.low) + (is_signed ? ".." : "-") + bound_text(bounds.high);
}

QString describe_bounds(const Bounds& bounds) {
    QString low = bound_text(bounds.low).replace('-', u'−');
    const QString high = bound_text(bounds.high).replace('-', u'−');
    if (low == high) return low;
    return !bounds.high ? "≥ " + low : !bounds.low ? "≤ " + high : low + " to " + high;
}

}  // namespace reins::app
