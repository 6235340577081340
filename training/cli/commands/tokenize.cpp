// `reins tokenize`: prints the token ids that a model receives for a text or a chat.
#include "assets/export/run_export.h"
#include "assets/models/model_files.h"
#include "base/json/request_loop.h"
#include "base/problem.h"
#include "cli/commands.h"
#include "formats/chat/chat.h"

namespace reins {
namespace {

bool generation_prompt_requested(const Json& request) {
    const Json value = request.value("add_generation_prompt", Json(true));
    if (value.is_boolean()) return value;
    throw InputError("", R"("add_generation_prompt" is neither true nor false.)",
                     "Write it without quotes, or leave it out.");
}

}  // namespace

int tokenize_command(const std::string& model, const std::optional<std::string>& template_file) {
    const fs::path folder = with_setting_key("--model", [&] {
        return fetch_model(model_from_argument(model, RunUse::Tokenizer), "main", Fetch::Tokenizer).folder;
    });
    const Tokenizer tokenizer = with_setting_key("--model", [&] { return Tokenizer(folder); });
    std::optional<ChatTemplate> chat_template;
    if (template_file)
        chat_template =
            with_setting_key("--template", [&] { return ChatTemplate(read_file(*template_file), folder); });

    answer_requests([&](const Json& request) {
        if (!request.contains("messages"))
            return Json{{"ids", tokenizer.encode(required_string(request, "text"))}};
        if (request.contains("text"))
            throw InputError("", R"(The request has both "text" and "messages".)", "Use only one of them.");
        // Loaded lazily, so that an unusable template does not block plain text.
        if (!chat_template) chat_template = ChatTemplate::of_model(folder);
        if (!chat_template) {
            throw InputError("", model + " has no chat template.",
                             R"(Pass one with --template FILE, or send {"text": "..."}.)");
        }
        const RenderedChat chat =
            render_chat(*chat_template, tokenizer, normalized_chat(request["messages"]),
                        generation_prompt_requested(request), request.value("arguments", Json::object()));
        return Json{{"ids", chat.tokens}, {"text", chat.text}};
    });
    return 0;
}

}  // namespace reins
