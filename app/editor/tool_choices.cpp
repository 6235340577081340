#include "app/editor/tool_choices.h"

#include <algorithm>

#include "app/backend/backend_call.h"
#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

constexpr const char* kToolsKey = "environment.tools";
constexpr const char* kFactoryKey = "environment.factory";
constexpr const char* kAgentKey = "environment.agent";

// The draft's list may be invalid.
Json chosen_tools(const ConfigDraft& draft) {
    const Json tools = draft.value(kToolsKey);
    return tools.is_array() ? tools : Json::array();
}

}  // namespace

ToolChoices::ToolChoices(ConfigDraft& draft, QObject* parent) : QObject(parent), draft_(draft) {
    debounce_timer_.setSingleShot(true);
    connect(&debounce_timer_, &QTimer::timeout, this, &ToolChoices::refresh);
    connect(&draft, &ConfigDraft::changed, this, &ToolChoices::follow_draft);
    follow_draft();
}

void ToolChoices::follow_draft() {
    const Json named = draft_.applies("environment.file") ? draft_.value("environment.file") : Json();
    const QString file = named.is_string() ? qt(named.get<std::string>()) : QString();
    if (file == file_ && (host_ == draft_.host() || file.isEmpty())) return;
    file_ = file;
    host_ = draft_.host();
    call_.reset();
    choices_.clear();
    failure_.clear();
    is_reading_ = has_file();
    debounce_timer_.start(400);
    emit changed();
}

void ToolChoices::refresh() {
    if (!has_file()) return;
    debounce_timer_.stop();
    call_ = std::make_unique<QObject>();
    new BackendCall(host_, call_.get(), {"tools", "--json", "--", file_}, [this](const BackendReply& reply) {
        const auto file = reply.status == 0 ? reply.read<ToolFileReply>() : std::nullopt;
        failure_ = file ? QString() : reply.status != 0 ? reply.reason() : reply.why_unreadable();
        is_reading_ = false;
        list(file.value_or(ToolFileReply()));
        emit changed();
    });
}

void ToolChoices::list(const ToolFileReply& file) {
    choices_.clear();
    for (const ListedTool& tool : file.functions)
        choices_.push_back({kToolsKey, tool.name, qt(tool.signature), qt(tool.description)});
    for (const ListedClass& factory : file.factories) {
        QStringList tools;
        for (const ListedTool& tool : factory.tools) tools << qt(tool.name);
        choices_.push_back({kFactoryKey,
                            factory.name,
                            {},
                            tools.isEmpty() ? QString("An environment.")
                                            : "An environment. Its tools: " + tools.join(", ") + "."});
    }
    for (const std::string& agent : file.agents)
        choices_.push_back({kAgentKey, agent, {}, "An OpenRLHF agent."});
}

bool ToolChoices::is_chosen(const ToolChoice& choice) const {
    if (choice.key != kToolsKey) return draft_.value(choice.key) == Json(choice.name);
    const Json tools = chosen_tools(draft_);
    return std::find(tools.begin(), tools.end(), Json(choice.name)) != tools.end();
}

void ToolChoices::choose(const ToolChoice& choice, bool on) {
    Json changes = {{choice.key, on ? Json(choice.name) : Json()}};
    if (choice.key == kToolsKey) {
        Json tools = chosen_tools(draft_);
        tools.erase(std::remove(tools.begin(), tools.end(), Json(choice.name)), tools.end());
        if (on) tools.push_back(choice.name);
        changes[kToolsKey] = tools;
    }
    for (const std::string key : {kToolsKey, kFactoryKey, kAgentKey, "environment.python_tool"}) {
        if (on && (key == kAgentKey) != (choice.key == kAgentKey) && draft_.differs_from_default(key))
            changes[key] = nullptr;
    }
    draft_.apply(changes);
}

}  // namespace reins::app
