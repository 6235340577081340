#include "app/editor/fork_plan.h"

#include <algorithm>
#include <limits>
#include <set>

#include "app/backend/backend_call.h"
#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "schema/config/config_file.h"
#include "schema/config/live_settings.h"
#include "schema/hosts/host_paths.h"
#include "schema/settings/settings.h"

namespace reins::app {
namespace {

// A group that is enabled in both documents is compared by its members.
std::vector<const Setting*> changed_settings(const Json& before, const Json& after) {
    std::vector<const Setting*> changed;
    for (const Setting& setting : settings()) {
        if (setting.key.starts_with(kRewardPrefix)) continue;
        const Json* old_value = find_value(before, setting.key);
        const Json* new_value = find_value(after, setting.key);
        if (old_value == nullptr || new_value == nullptr || *old_value == *new_value) continue;
        if (setting.type != SettingType::Group || !old_value->is_object() || !new_value->is_object())
            changed.push_back(&setting);
    }
    return changed;
}

}  // namespace

Json with_excluded_rows(Json config, const QList<qint64>& more) {
    if (more.isEmpty()) return config;
    auto rows = config["data"].value("exclude_rows", std::set<int64_t>());
    rows.insert(more.begin(), more.end());
    config["data"]["exclude_rows"] = rows;
    return config;
}

Json ForkPlan::document() const {
    Json opened = config;
    for (const LiveSetting& setting : live_settings(config)) {
        if (weights.contains(qt(setting.reward))) set_value(opened, setting.key, weights[qt(setting.reward)]);
    }
    if (without.isEmpty()) return opened;
    opened["data"]["exclude_rows_of"] = rows_fingerprint;
    return with_excluded_rows(opened, without);
}

QStringList ForkPlan::command(const Json& resolved) const {
    QStringList arguments{"fork", parent.folder, "--step", QString::number(step), "--detach"};
    const auto assign = [&](const std::string& key) {
        if (const Json* value = find_value(resolved, key))
            arguments << "--set" << qt(key) + '=' + qt(to_line(*value)).trimmed();
    };
    const Json& data = resolved.at("data");
    for (const Setting* setting : changed_settings(config, resolved)) {
        // The list may be too long for one argument.
        if (setting->key == "data.exclude_rows" && data.at("exclude_rows_of") == Json(rows_fingerprint)) {
            arguments << "--set"
                      << "data.exclude_rows=[]"
                      << list_arguments("--without", data.at("exclude_rows").get<std::vector<int64_t>>());
        } else {
            assign(setting->key);
        }
    }
    if (config.value("rewards", Json()) != resolved.value("rewards", Json())) assign("rewards");
    return arguments;
}

std::vector<Problem> ForkPlan::problems(const Json& resolved) const {
    std::vector<Problem> found;
    for (const Setting* setting : changed_settings(config, resolved)) {
        if (!is_fixed_in_fork(*setting)) continue;
        const std::string original = qt(to_line(*find_value(config, setting->key))).trimmed().toStdString();
        found.push_back({setting->key,
                         "A fork cannot change this setting: the parent run " +
                             (original == "null" ? "left it unset." : "used " + original + "."),
                         "Restore that value, or start a new run.",
                         Problem::Level::Error,
                         {setting->key + "=" += original}});
    }
    return found;
}

void request_fork_plan(QObject* context, const RunAddress& parent, const QString& parent_name,
                       std::optional<int> before, const std::function<void(const ForkPlan&)>& done,
                       const std::function<void(const BackendReply&)>& failed) {
    QStringList arguments{"fork", parent.folder, "--plan"};
    arguments << "--before" << QString::number(before.value_or(std::numeric_limits<int>::max()));
    new BackendCall(parent.host, context, arguments, [=](const BackendReply& reply) {
        const auto planned = reply.read<ForkPlanReply>();
        if (!planned || !planned->config.is_object()) return failed(reply);
        ForkPlan plan{*planned, parent, parent_name};
        plan.config = resolve_config(plan.config).document;
        if (!parent.host.is_local()) plan.config = with_host_paths(plan.config);
        done(plan);
    });
}

QString why_no_fork_plan(const BackendReply& reply) {
    return reply.status != 0 ? reply.reason() : reply.why_unreadable();
}

}  // namespace reins::app
