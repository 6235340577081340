#include "app/editor/field_text.h"

#include <QRegularExpression>
#include <QStringList>
#include <algorithm>
#include <cmath>
#include <set>

#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

bool is_list(const Setting& setting) {
    return setting.type == SettingType::TextList || setting.type == SettingType::IntegerList;
}

QString json_text(const Json& value) {
    return qt(to_line(value)).trimmed();
}

// On one line, spaced as a person writes it. Line breaks inside texts are escaped, so they stay.
QString object_text(const Json& object) {
    if (object.empty()) return {};
    return qt(object.dump(0, ' ', false, Json::error_handler_t::replace)).replace(",\n", ", ").remove('\n');
}

Json number_or_text(const QString& text) {
    bool ok = false;
    if (const qlonglong whole = text.toLongLong(&ok); ok) return static_cast<int64_t>(whole);
    if (const double number = text.toDouble(&ok); ok && std::isfinite(number)) return number;
    return text.toStdString();
}

// Quoted items may hold commas and escapes. Bare ones are split at commas.
Json list_from_text(const Setting& setting, const QString& text) {
    if (std::ranges::count(setting.choices, text.toStdString()) > 0) return text.toStdString();
    Json items = Json::parse(('[' + text + ']').toStdString(), nullptr, false);
    if (items.size() == 1 && items.is_array() && items[0].is_array()) return items[0];
    if (items.is_array() && setting.accepts(items)) return items;
    items = Json::array();
    for (const QString& part : text.split(',')) {
        const QString item = part.trimmed();
        if (item.isEmpty()) continue;
        items.push_back(setting.type == SettingType::TextList ? Json(item.toStdString())
                                                              : number_or_text(item));
    }
    return items;
}

}  // namespace

QString field_text(const Setting& setting, const Json& value) {
    if (value.is_null()) return {};
    if (value.is_string()) return qt(value);
    if (value.is_object() && setting.type == SettingType::Object) return object_text(value);
    if (!value.is_array() || !is_list(setting)) return json_text(value);
    QStringList items;
    for (const Json& item : value) items << json_text(item);
    return items.join(", ");
}

std::optional<Json> field_value(const Setting& setting, const QString& text) {
    // Spaces can matter in a pattern or a template, but not around a number or a path.
    const bool is_text = setting.type == SettingType::Text || (setting.is(kOrText) && text.contains('{'));
    const QString given = is_text ? text : text.trimmed();
    if (given.isEmpty()) return setting.is(kNullable) ? std::make_optional<Json>(nullptr) : std::nullopt;
    if (is_list(setting)) return std::make_optional<Json>(list_from_text(setting, given));
    if (setting.is(kData) && given.startsWith('[') && given.endsWith(']')) {
        const Json items = Json::parse(given.toStdString(), nullptr, false);
        return std::make_optional<Json>(items.is_array() ? items : Json(given.toStdString()));
    }
    if (setting.type == SettingType::Object && flaw_in_object(text.toStdString()).empty())
        return std::make_optional<Json>(Json::parse(text.toStdString()));
    if (setting.type != SettingType::Integer && setting.type != SettingType::Number) {
        return std::make_optional<Json>(given.toStdString());
    }
    return std::make_optional<Json>(given == "null" ? Json() : number_or_text(given));
}

std::string flaw_in_object(const std::string& text) {
    constexpr int deepest = 24;  // so that the configuration around it can still be read
    std::vector<std::set<std::string>> open_objects;
    const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > deepest) throw std::invalid_argument("This nests too deeply.");
        if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
        if (event == Json::parse_event_t::object_end) open_objects.pop_back();
        if (event == Json::parse_event_t::key &&
            !open_objects.back().insert(parsed.get<std::string>()).second)
            throw std::invalid_argument("This gives " + parsed.dump() + " twice.");
        return true;
    };
    try {
        return Json::parse(text, watch).is_object() ? "" : "This is not an object in braces.";
    } catch (const Json::exception& error) {
        const QString cause = qt(parse_failure(error))
                                  .remove("parse error ")
                                  .remove(QRegularExpression("syntax error while parsing [a-z ]+ - "));
        return "This is not valid JSON, " + cause.toStdString() + ".";
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
}

QString sweep_text(const Json& values) {
    // What would be read back as something else keeps its quotes, and then all texts do.
    static const QRegularExpression bare(R"(^(?!(null|true|false)$)[A-Za-z/~][\w/.:@+~-]*$)");
    const bool quoted = std::any_of(values.begin(), values.end(), [](const Json& value) {
        return value.is_string() && !bare.match(qt(value)).hasMatch();
    });
    QStringList items;
    for (const Json& value : values) items << (value.is_string() && !quoted ? qt(value) : json_text(value));
    return items.join(", ");
}

Json sweep_values(const Setting& setting, const QString& text) {
    Json values = Json::parse(('[' + text + ']').toStdString(), nullptr, false);
    if (values.is_array() && values.size() == 1 && values[0].is_array()) return values[0];
    if (values.is_array() && (text.contains('"') || flaw_in_sweep(setting, values).empty())) return values;
    values = Json::array();
    for (const QString& part : text.split(',')) {
        const QString item = part.trimmed();
        if (item.isEmpty()) continue;
        const bool is_word =
            item == "null" || (setting.type == SettingType::Flag && (item == "true" || item == "false"));
        values.push_back(is_word ? Json::parse(item.toStdString()) : *field_value(setting, item));
    }
    return values;
}

std::string flaw_in_sweep(const Setting& setting, const Json& values) {
    if (values.empty()) return "The sweep has no value.";
    for (auto value = values.begin(); value != values.end(); ++value) {
        const std::string shown = one_line(json_text(*value)).toStdString();
        if (!setting.accepts(*value)) return "The sweep cannot take " + shown + ".";
        if (std::find(values.begin(), value, *value) != value) return "The sweep has " + shown + " twice.";
    }
    return "";
}

QString changes_in_words(const Json& changes) {
    QStringList parts;
    for (const auto& [key, value] : changes.items()) {
        const QString text = value.is_string() && value != Json("") ? qt(value) : json_text(value);
        parts << (value.is_null() ? "clear " + qt(key) : "set " + qt(key) + " to " + one_line(text));
    }
    QString words = parts.join(", ");
    return words.isEmpty() ? words : words.replace(0, 1, words.front().toUpper());
}

bool matches_search(const Setting& setting, const QString& search) {
    static const QRegularExpression separators(R"([\s_]+)");
    QString text = qt(setting.key + ' ' + setting.label + ' ' + setting.help);
    for (const std::string& choice : setting.choices) text += ' ' + qt(choice);
    return std::ranges::all_of(search.split(separators, Qt::SkipEmptyParts),
                               [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); });
}

QString field_placeholder(const Setting& setting, const std::string& algorithm) {
    if (setting.is(kRequired)) return "required";
    if (setting.type == SettingType::Object) return "none, or a JSON object";
    if (setting.type == SettingType::TextList && setting.fallback.empty())
        return setting.key.starts_with("generation.") ? R"(none, or as in "###", "\n")" : "none";
    return setting.is(kNullable) ? "not set" : field_text(setting, setting.fallback_for(algorithm));
}

QString field_help(const Setting& setting) {
    return qt(setting.help).replace("Null ", "Not set, it ").replace("With null ", "Not set, ");
}

}  // namespace reins::app
