#include "app/editor/setting_search.h"

#include <QRegularExpression>
#include <QStringList>
#include <algorithm>
#include <set>

#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "schema/settings/foreign_names.h"

namespace reins::app {
namespace {

constexpr size_t kMaxPartialMatches = 4;

std::string as_foreign_name(const QString& search) {
    static const QRegularExpression around(R"(^[\s"'+-]+|["']?\s*[=:].*|\s+[\d.].*|[\s"']+$)");
    static const QRegularExpression separators(R"([\s-]+)");
    return search.toLower().remove(around).replace(separators, "_").toStdString();
}

std::vector<const ForeignName*> rows_matching(const std::string& name, const std::string& algorithm) {
    std::vector<const ForeignName*> rows = find_foreign_names(name, algorithm);
    // A plain word is part of too many names.
    if (!rows.empty() || name.size() < 4 || name.find_first_of("_.") == std::string::npos) return rows;
    for (const ForeignName& row : foreign_names()) {
        if (row.name.find(name) != std::string::npos && rows.size() < kMaxPartialMatches)
            rows.push_back(&row);
    }
    return rows;
}

// Finds the field for a setting that the draft's algorithm can use, and says what else it needs.
void find_field(const ConfigDraft& draft, const Setting& setting, NameMatch& match, QStringList& notes) {
    if (!setting.key.starts_with(kRewardPrefix)) {
        const bool is_off = !draft.applies(setting.key) && setting.group() != nullptr;
        match.field = is_off ? setting.group()->key : setting.key;
        if (is_off) notes << "It appears once you switch on " + qt(setting.group()->label) + '.';
        return;
    }
    for (int index = 0; index < draft.reward_count() && match.field.empty(); ++index) {
        if (draft.applies(reward_key(setting, index))) match.field = reward_key(setting, index);
    }
    if (!match.field.empty() || setting.only_for.empty()) return;
    notes << "It belongs to a reward of the type " + qt(setting.only_for.front()) + '.';
    if (draft.reward_count() > 0) match.field = reward_key(*find_setting("rewards[].type"), 0);
}

NameMatch describe_match(const ConfigDraft& draft, const std::vector<const ForeignName*>& rows) {
    const ForeignName& first = *rows.front();
    QStringList names;
    QStringList notes;
    for (const ForeignName* row : rows) {
        names << qt(row->library) + "'s " + qt(row->name);
        if (!row->difference.empty()) notes << qt(row->difference);
    }
    NameMatch match;
    const Setting* setting = find_setting(first.key);
    match.title = names.join(" and ") + (names.size() == 1 ? " is " : " are ") +
                  (setting == nullptr ? "not in Reins" : qt(setting->label) + " (" + qt(setting->key) + ')');
    if (const std::string why_not = why_not_applicable(first, draft.algorithm()); !why_not.empty()) {
        notes.prepend(qt(why_not));
        const std::vector<std::string> users = algorithms_using(first);
        if (users.size() == 1 && !draft.is_fork()) match.algorithm = users.front();
    } else if (setting != nullptr) {
        find_field(draft, *setting, match, notes);
    }
    notes.removeDuplicates();
    match.notes = notes.join(' ');
    return match;
}

}  // namespace

bool matches_search(const Setting& setting, const QString& search) {
    static const QRegularExpression separators(R"([\s_]+)");
    QString text = qt(setting.key + ' ' + setting.label + ' ' + setting.help);
    for (const std::string& choice : setting.choices) text += ' ' + qt(choice);
    return std::ranges::all_of(search.split(separators, Qt::SkipEmptyParts),
                               [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); });
}

std::vector<NameMatch> match_foreign_names(const ConfigDraft& draft, const QString& search) {
    std::vector<const ForeignName*> rows = rows_matching(as_foreign_name(search), draft.algorithm());
    std::vector<NameMatch> matches;
    while (!rows.empty()) {
        const auto others = std::stable_partition(
            rows.begin(), rows.end(),
            [key = rows.front()->key](const ForeignName* row) { return row->key == key; });
        NameMatch match = describe_match(draft, {rows.begin(), others});
        rows.erase(rows.begin(), others);
        if (std::ranges::count(matches, match.field, &NameMatch::field) > 0) match.field.clear();
        matches.push_back(std::move(match));
    }
    return matches;
}

bool is_basic(const Setting& setting) {
    static const std::set<std::string> optional = {"name",
                                                   "algorithm.name",
                                                   "steps",
                                                   "policy.lora",
                                                   "data.eval",
                                                   "generation.max_new_tokens",
                                                   "environment",
                                                   "environment.file",
                                                   "environment.python_tool",
                                                   "environment.max_turns",
                                                   "rewards[].label",
                                                   "rewards[].function"};
    return optional.contains(setting.key) || (setting.is(kRequired) && !setting.is(kAdvanced));
}

}  // namespace reins::app
