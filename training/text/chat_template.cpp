#include "text/chat_template.h"

#include <fmt/format.h>

#include "contract/problem.h"
#include "jinja/template.h"
#include "text/tokenizer_files.h"
#include "text/utf8.h"

namespace reins {
namespace {

constexpr const char* kAnotherTemplate = "give another template in data.chat.template.";

InputError template_refusal(const jinja::TemplateError& error, const std::string& title) {
    using Kind = jinja::TemplateError::Kind;
    const std::string place = error.line > 0 ? fmt::format(" at line {}", error.line) : "";
    if (error.kind == Kind::Unsupported) {
        return {"", fmt::format("{} uses {}{}, which Reins does not support.", title, error.what(), place),
                fmt::format("Write it another way, or {}", kAnotherTemplate)};
    }
    if (error.kind == Kind::Raised) {
        return {"", fmt::format("{} refuses the messages: \"{}\".", title, error.what()),
                fmt::format("Change the messages, or {}", kAnotherTemplate)};
    }
    return {"", fmt::format("{} fails{}: {}.", title, place, error.what()),
            fmt::format("Mend it or what it is given, or {}", kAnotherTemplate)};
}

jinja::Template parsed_template(const std::string& source, const std::string& title) {
    if (repair_utf8(source) != source || source.find('\0') != std::string::npos)
        throw InputError("", title + " is not UTF-8 text.", "Save it as UTF-8.");
    try {
        jinja::Template parsed(source);
        if (parsed.reads("messages")) return parsed;
    } catch (const jinja::TemplateError& error) {
        throw template_refusal(error, title);
    }
    throw InputError("", title + " never reads `messages`.",
                     fmt::format("Loop over the messages in it, or {}", kAnotherTemplate));
}

// The entry is the template, or a list of named ones.
std::optional<std::string> template_in_config(const fs::path& file) {
    if (!fs::exists(file)) return std::nullopt;
    const Json config = read_json_file(file);
    if (!config.contains("chat_template") || config["chat_template"].is_null()) return std::nullopt;
    const Json& entry = config["chat_template"];
    if (entry.is_string()) return entry.get<std::string>();
    for (const Json& named : entry) {
        if (named.is_object() && named.value("name", Json()) == "default" &&
            named.value("template", Json()).is_string())
            return named["template"].get<std::string>();
    }
    throw InputError(
        "", fmt::format("chat_template in {} is neither text nor a list with a \"default\".", file.string()),
        fmt::format("Mend the file, or {}", kAnotherTemplate));
}

}  // namespace

struct ChatTemplate::Parts {
    std::string title;  // opens a sentence
    std::string text;
    jinja::Template program;
    Json variables = {{"tools", nullptr}, {"documents", nullptr}};

    Parts(const std::string& source, const fs::path& folder, const std::string& name)
        : title(name), text(source), program(parsed_template(source, name)) {
        for (const auto& [role, token] : read_special_tokens(folder)) variables[role] = token;
    }
};

std::optional<ChatTemplate> ChatTemplate::of_model(const fs::path& folder) {
    const bool has_own_file = fs::exists(folder / "chat_template.jinja");
    const fs::path file = folder / (has_own_file ? "chat_template.jinja" : "tokenizer_config.json");
    const auto source = has_own_file ? read_file(file) : template_in_config(file);
    if (!source) return std::nullopt;
    return ChatTemplate(
        std::make_shared<const Parts>(*source, folder, "The chat template in " + file.string()));
}

// An editor's byte order mark would otherwise open every prompt.
ChatTemplate::ChatTemplate(const std::string& source, const fs::path& folder)
    : parts_(std::make_shared<const Parts>(source.substr(source.starts_with("\xEF\xBB\xBF") ? 3 : 0), folder,
                                           "The chat template")) {}

ChatTemplate ChatTemplate::dated(std::time_t moment) const {
    ChatTemplate copy = *this;
    copy.moment_ = moment;
    return copy;
}

std::string ChatTemplate::render(const Json& messages, bool add_generation_prompt,
                                 const Json& arguments) const {
    if (!arguments.is_object() && !arguments.is_null()) {
        throw InputError("", "The chat template's arguments are not a mapping.",
                         R"(Give them as in {"enable_thinking": false}.)");
    }
    Json variables = parts_->variables;
    for (const auto& [name, value] : arguments.items()) {
        if (name == "messages" || name == "add_generation_prompt")
            throw InputError("", name + " cannot be an argument of the chat template.",
                             "Take it out of the arguments.");
        variables[name] = value;
    }
    variables["add_generation_prompt"] = add_generation_prompt;
    variables["messages"] = messages;
    std::tm now{};
    ::localtime_r(&moment_, &now);
    try {
        return parts_->program.render(variables, now);
    } catch (const jinja::TemplateError& error) {
        throw template_refusal(error, parts_->title);
    }
}

const std::string& ChatTemplate::source() const {
    return parts_->text;
}

bool ChatTemplate::reads(const std::string& variable) const {
    return parts_->program.reads(variable);
}

}  // namespace reins
