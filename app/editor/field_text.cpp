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
    return setting.type == SettingType::StringList || setting.type == SettingType::IntegerList;
}

QString json_text(const Json& value) {
    return qt(to_line(value)).trimmed();
}

// One line, with a space after each comma. Line breaks inside strings are escaped, so they survive.
QString object_text(const Json& object) {
    if (object.empty()) return {};
    return qt(object.dump(0, ' ', false, Json::error_handler_t::replace)).replace(",\n", ", ").remove('\n');
}

Json number_or_string(const QString& text) {
    bool ok = false;
    if (const qlonglong integer = text.toLongLong(&ok); ok) return static_cast<int64_t>(integer);
    if (const double number = text.toDouble(&ok); ok && std::isfinite(number)) return number;
    return text.toStdString();
}

// Quoted items may contain commas and escapes. Unquoted items are split at commas.
Json list_from_text(const Setting& setting, const QString& text) {
    if (std::ranges::count(setting.choices, text.toStdString()) > 0) return text.toStdString();
    Json items = Json::parse(('[' + text + ']').toStdString(), nullptr, false);
    if (items.size() == 1 && items.is_array() && items[0].is_array()) return items[0];
    if (items.is_array() && setting.accepts(items)) return items;
    items = Json::array();
    for (const QString& part : text.split(',')) {
        const QString item = part.trimmed();
        if (item.isEmpty()) continue;
        items.push_back(setting.type == SettingType::StringList ? Json(item.toStdString())
                                                                : number_or_string(item));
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
    const bool is_text = setting.type == SettingType::String || (setting.is(kOrText) && text.contains('{'));
    const QString given = is_text ? text : text.trimmed();
    if (given.isEmpty()) return setting.is(kNullable) ? std::make_optional<Json>(nullptr) : std::nullopt;
    if (is_list(setting)) return std::make_optional<Json>(list_from_text(setting, given));
    if (setting.is(kData) && given.startsWith('[') && given.endsWith(']')) {
        const Json items = Json::parse(given.toStdString(), nullptr, false);
        return std::make_optional<Json>(items.is_array() ? items : Json(given.toStdString()));
    }
    if (setting.type == SettingType::Object && json_object_error(text.toStdString()).empty())
        return std::make_optional<Json>(Json::parse(text.toStdString()));
    if (setting.type != SettingType::Integer && setting.type != SettingType::Number) {
        return std::make_optional<Json>(given.toStdString());
    }
    return std::make_optional<Json>(given == "null" ? Json() : number_or_string(given));
}

std::string json_object_error(const std::string& text) {
    constexpr int max_depth = 24;  // leaves nesting depth for the surrounding configuration
    std::vector<std::set<std::string>> open_objects;
    const auto validate = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > max_depth) throw std::invalid_argument("This is nested too deeply.");
        if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
        if (event == Json::parse_event_t::object_end) open_objects.pop_back();
        if (event == Json::parse_event_t::key &&
            !open_objects.back().insert(parsed.get<std::string>()).second)
            throw std::invalid_argument("The key " + parsed.dump() + " appears twice.");
        return true;
    };
    try {
        return Json::parse(text, validate).is_object() ? "" : "This is not an object in braces.";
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
    // If any string would parse as something else without quotes, quote all strings.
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
    if (values.is_array() && (text.contains('"') || sweep_error(setting, values).empty())) return values;
    values = Json::array();
    for (const QString& part : text.split(',')) {
        const QString item = part.trimmed();
        if (item.isEmpty()) continue;
        const bool is_literal =
            item == "null" || (setting.type == SettingType::Boolean && (item == "true" || item == "false"));
        values.push_back(is_literal ? Json::parse(item.toStdString()) : *field_value(setting, item));
    }
    return values;
}

std::string sweep_error(const Setting& setting, const Json& values) {
    if (values.empty()) return "The sweep has no values.";
    for (auto value = values.begin(); value != values.end(); ++value) {
        const std::string shown = one_line(json_text(*value)).toStdString();
        if (!setting.accepts(*value)) return "The sweep has an invalid value: " + shown + ".";
        if (std::find(values.begin(), value, *value) != value) return "The sweep has " + shown + " twice.";
    }
    return "";
}

QString describe_setting_changes(const Json& changes) {
    QStringList parts;
    for (const auto& [key, value] : changes.items()) {
        const QString text = value.is_string() && value != Json("") ? qt(value) : json_text(value);
        parts << (value.is_null() ? "clear " + qt(key) : "set " + qt(key) + " to " + one_line(text));
    }
    QString sentence = parts.join(", ");
    return sentence.isEmpty() ? sentence : sentence.replace(0, 1, sentence.front().toUpper());
}

QString field_placeholder(const Setting& setting, const std::string& algorithm) {
    if (setting.is(kRequired)) return "required";
    if (setting.type == SettingType::Object) return "none, or a JSON object";
    if (setting.type == SettingType::StringList && setting.default_value.empty())
        return setting.key.starts_with("generation.") ? R"(none, or e.g. "###", "\n")" : "none";
    return setting.is(kNullable) ? "not set" : field_text(setting, setting.default_for(algorithm));
}

QString field_help(const Setting& setting) {
    return qt(setting.help).replace("Null ", "If not set, it ");
}

}  // namespace reins::app
