// tokenize: the ids that a model gets for a text or a chat.
#include "cli/commands.h"
#include "contract/problem.h"
#include "contract/requests.h"
#include "hub/model_files.h"
#include "text/tokenizer.h"

namespace reins {

int tokenize_command(const std::string& model, const std::optional<std::string>& template_file) {
    const Tokenizer tokenizer =
        blaming("--model", [&] { return Tokenizer(fetch_model(model, "main", Fetch::Tokenizer).folder); });
    answer_requests([&](const Json& request) {
        if (template_file || (request.contains("messages") && !request.contains("text"))) {
            throw InputError("", "Chat messages are not supported.",
                             R"(Give the rendered chat as {"text": "..."}.)");
        }
        return Json{{"ids", tokenizer.encode(required_text(request, "text"))}};
    });
    return 0;
}

}  // namespace reins
