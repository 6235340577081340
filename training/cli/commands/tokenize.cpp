// tokenize: the ids that a model gets for a text or a chat.
#include "assets/export/run_export.h"
#include "assets/models/model_files.h"
#include "base/json/request_loop.h"
#include "base/problem.h"
#include "cli/commands.h"
#include "formats/chat/chat.h"

namespace reins {
namespace {

bool wants_generation_prompt(const Json& request) {
    const Json wanted = request.value("add_generation_prompt", Json(true));
    if (wanted.is_boolean()) return wanted;
    throw InputError("", R"("add_generation_prompt" is neither true nor false.)",
                     "Write it without quotes, or leave it out.");
}

}  // namespace

int tokenize_command(const std::string& model, const std::optional<std::string>& template_file) {
    const fs::path folder = blaming("--model", [&] {
        return fetch_model(model_from_argument(model, RunUse::Tokenizer), "main", Fetch::Tokenizer).folder;
    });
    const Tokenizer tokenizer = blaming("--model", [&] { return Tokenizer(folder); });
    std::optional<ChatTemplate> chat_template;
    if (template_file)
        chat_template =
            blaming("--template", [&] { return ChatTemplate(read_file(*template_file), folder); });

    answer_requests([&](const Json& request) {
        if (!request.contains("messages"))
            return Json{{"ids", tokenizer.encode(required_text(request, "text"))}};
        if (request.contains("text"))
            throw InputError("", R"(It has both "text" and "messages".)", "Give one of them.");
        // Read only now, so that a template that cannot be used does not stand in the way of plain text.
        if (!chat_template) chat_template = ChatTemplate::of_model(folder);
        if (!chat_template) {
            throw InputError("", model + " has no chat template.",
                             R"(Give one with --template FILE, or give {"text": "..."}.)");
        }
        const RenderedChat chat =
            render_chat(*chat_template, tokenizer, normalized_chat(request["messages"]),
                        wants_generation_prompt(request), request.value("arguments", Json::object()));
        return Json{{"ids", chat.tokens}, {"text", chat.text}};
    });
    return 0;
}

}  // namespace reins
