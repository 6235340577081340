#include "app/field_text.h"

#include <QStringList>
#include <cmath>

#include "app/wording.h"

namespace reins::app {
namespace {

bool is_list(const Setting& setting) {
    return setting.type == SettingType::TextList || setting.type == SettingType::IntegerList;
}

QString json_text(const Json& value) {
    return qt(to_line(value)).trimmed();
}

Json number_or_text(const QString& text) {
    bool ok = false;
    if (const qlonglong whole = text.toLongLong(&ok); ok) return static_cast<int64_t>(whole);
    if (const double number = text.toDouble(&ok); ok && std::isfinite(number)) return number;
    return text.toStdString();
}

// Quoted items may hold commas and escapes. Bare ones are split at commas.
Json list_from_text(const Setting& setting, const QString& text) {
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
    if (!value.is_array() || !is_list(setting)) return json_text(value);
    QStringList items;
    for (const Json& item : value) items << json_text(item);
    return items.join(", ");
}

std::optional<Json> field_value(const Setting& setting, const QString& text) {
    // Spaces can matter in a pattern, but not around a number or a path.
    const QString given = setting.type == SettingType::Text ? text : text.trimmed();
    if (given.isEmpty()) return setting.is(kNullable) ? std::make_optional<Json>(nullptr) : std::nullopt;
    if (is_list(setting)) return std::make_optional<Json>(list_from_text(setting, given));
    if (setting.type != SettingType::Integer && setting.type != SettingType::Number) {
        return std::make_optional<Json>(given.toStdString());
    }
    return std::make_optional<Json>(given == "null" ? Json() : number_or_text(given));
}

QString field_placeholder(const Setting& setting) {
    if (setting.is(kRequired)) return "required";
    if (setting.type == SettingType::TextList) return R"(none, or as in "###", "\n")";
    return setting.is(kNullable) ? "not set" : field_text(setting, setting.fallback);
}

QString field_help(const Setting& setting) {
    return qt(setting.help).replace("Null ", "Not set, it ").replace("With null ", "Not set, ");
}

}  // namespace reins::app
