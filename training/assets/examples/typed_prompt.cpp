#include "assets/examples/typed_prompt.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "assets/datasets/row_parts.h"
#include "base/json/request_loop.h"
#include "formats/chat/chat.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

Row typed_row(const Json& request) {
    if (request.contains("prompt") && request.contains("messages"))
        throw InputError("", R"(It has both "prompt" and "messages".)", "Keep only one of them.");
    const std::string field = request.contains("messages") ? "messages" : "prompt";
    Row row{.columns = request};
    for (const char* name : {field.c_str(), "follow_ups", "sampling_params"}) row.columns.erase(name);
    if (field == "prompt" && !request.value(field, Json()).is_array()) {
        row.prompt = required_string(request, field);
        return row;
    }
    set_prompt(row, normalized_chat(request[field]));
    // A model with no chat template then gets the instruction template that sft trained it on.
    row.is_instruction = true;
    if (!row.chat.is_null() && row.chat.back()["role"] == "assistant") {
        throw InputError("", "The chat ends with the assistant's message, so there is nothing to answer.",
                         "Remove that message.");
    }
    return row;
}

}  // namespace

Prompt typed_prompt(const Json& request, const Config& config, const PromptMaker& maker) {
    const DataConfig& data = config.data;
    ExampleRow example{typed_row(request)};
    RowLayout layout{.reserved = {data.extra_columns.begin(), data.extra_columns.end()}};
    for (const auto& column : example.row.columns.items()) layout.fields.insert(column.key());
    add_chat_context(example, layout);
    Row& row = example.row;
    const bool reset_gives_text = config.environment && config.environment->has_instances();
    if (row.prompt.empty() && !reset_gives_text)
        throw InputError("", "The prompt is empty.", "Enter some text.");
    PromptChoices choices;
    for (const auto& [column, values] : data.draw.items()) {
        choices.drawn[column] = row.columns.value(column, values.front());
        row.columns.erase(column);
    }
    std::optional<Prompt> prompt = maker.first_pass(row, choices);
    if (!prompt || prompt->truncated) {
        throw InputError(
            "", fmt::format("The prompt has more than the {} tokens that this run allows.", maker.limit(0)),
            "Shorten it.");
    }
    const Json follow_ups = request.value("follow_ups", Json::array());
    if (!follow_ups.is_array() ||
        !std::all_of(follow_ups.begin(), follow_ups.end(), std::mem_fn(&Json::is_object)))
        throw InputError("follow_ups", "It is not a list of objects.",
                         R"(Use [{"response": …, "message": …}].)");
    for (const Json& turn : follow_ups)
        prompt =
            maker.follow_up(*prompt, required_string(turn, "response"), required_string(turn, "message"));
    return std::move(*prompt);
}

GenerationConfig typed_generation(const Json& request, GenerationConfig config) {
    if (!request.value("follow_ups", Json()).empty()) {
        config.second_pass.reset();
        config.cache_tokens.reset();
    }
    const Json params = request.value("sampling_params", Json::object());
    for (const auto& [name, value] : params.items()) {
        if (name != "temperature" && name != "max_new_tokens") {
            throw InputError("sampling_params", fmt::format("It has \"{}\", which is unknown.", name),
                             R"(Use an object with "temperature" or "max_new_tokens".)");
        }
        if (name == "temperature" && value == Json(0)) {
            config.top_k = 1;
            continue;
        }
        if (const Setting& setting = *find_setting("generation." + name); !setting.accepts(value))
            throw InputError("sampling_params." + name, value.dump() + " is not allowed.",
                             setting.fix_for(value));
        if (name == "temperature") {
            config.temperature = value;
        } else {
            config.max_new_tokens = value;
            config.cache_tokens.reset();
        }
    }
    return config;
}

}  // namespace reins
