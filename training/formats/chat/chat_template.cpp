#include "formats/chat/chat_template.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/problem.h"
#include "formats/jinja/template.h"
#include "formats/text/utf8.h"
#include "formats/tokenizers/tokenizer_files.h"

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

struct TemplateSource {
    fs::path file;
    std::string text;
};

// Files overrule the configuration, whose entry is the default template or a list of named ones.
std::optional<TemplateSource> find_template(const fs::path& folder, const std::string& name) {
    const fs::path others = folder / "additional_chat_templates";
    for (const fs::path& file :
         {name == "default" ? folder / "chat_template.jinja" : fs::path(), others / (name + ".jinja")}) {
        if (fs::exists(file)) return TemplateSource{file, read_file(file)};
    }
    const fs::path file = folder / "tokenizer_config.json";
    if (!fs::exists(file) || fs::exists(folder / "chat_template.jinja")) return std::nullopt;
    const Json config = read_json_file(file);
    const Json entry = config.is_object() ? config.value("chat_template", Json()) : Json();
    if (entry.is_string() && name == "default") return TemplateSource{file, entry};
    if (entry.contains(name) && entry[name].is_string()) return TemplateSource{file, entry[name]};
    for (const Json& named : entry) {
        if (named.is_object() && named.value("name", Json()) == name &&
            named.value("template", Json()).is_string())
            return TemplateSource{file, named["template"]};
    }
    if (entry.is_null() || name != "default") return std::nullopt;
    throw InputError(
        "", fmt::format("chat_template in {} is neither text nor a list with a \"default\".", file.string()),
        fmt::format("Mend the file, or {}", kAnotherTemplate));
}

std::string trimmed(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(" \n") + 1);
    return std::string(text.substr(std::min(text.size(), text.find_first_not_of(" \n"))));
}

// The last marker before a user's message and the first after it, such as <|im_start|>user and <|im_end|>.
std::array<std::string, 2> user_markers(const ChatTemplate& chat_template) {
    constexpr std::string_view mark = "7391846205173928";
    std::string text;
    try {
        text = chat_template.render(Json::array({{{"role", "user"}, {"content", mark}}}), true);
    } catch (const InputError&) {
        return {};
    }
    const size_t at = text.find(mark);
    if (at == std::string::npos) return {};
    const std::string before = trimmed(text.substr(0, at));
    const std::string after = trimmed(text.substr(at + mark.size()));
    const size_t open = before.find_last_of("<[\n");
    const size_t close = after.find_first_of(">]\n");
    return {trimmed(before.substr(open == std::string::npos ? 0 : open)),
            trimmed(after.substr(0, close == std::string::npos ? close : close + 1))};
}

}  // namespace

struct ChatTemplate::Parts {
    std::string title;  // opens a sentence
    std::string text;
    jinja::Template program;
    Json variables = {{"tools", nullptr}, {"documents", nullptr}};
    mutable std::once_flag has_markers;
    mutable std::array<std::string, 2> markers;

    Parts(const std::string& source, const fs::path& folder, const std::string& name)
        : title(name), text(source), program(parsed_template(source, name)) {
        for (const auto& [role, token] : read_special_tokens(folder)) variables[role] = token;
    }
};

std::optional<ChatTemplate> ChatTemplate::of_model(const fs::path& folder) {
    const auto parts_of = [&](const TemplateSource& source) {
        return std::make_shared<const Parts>(source.text, folder,
                                             "The chat template in " + source.file.string());
    };
    const std::optional<TemplateSource> source = find_template(folder, "default");
    if (!source) return std::nullopt;
    ChatTemplate chat_template(parts_of(*source));
    try {
        if (const auto for_tools = find_template(folder, "tool_use"))
            chat_template.tool_parts_ = parts_of(*for_tools);
    } catch (const InputError&) {
        chat_template.tool_fault_ = std::current_exception();
    }
    return chat_template;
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
    const bool has_tools = arguments.contains("tools") && !arguments["tools"].is_null();
    if (has_tools && tool_fault_) std::rethrow_exception(tool_fault_);
    const Parts& parts = has_tools && tool_parts_ ? *tool_parts_ : *parts_;
    Json variables = parts.variables;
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
        return parts.program.render(variables, now);
    } catch (const jinja::TemplateError& error) {
        throw template_refusal(error, parts.title);
    }
}

const std::string& ChatTemplate::source() const {
    return parts_->text;
}

bool ChatTemplate::reads(const std::string& variable) const {
    return parts_->program.reads(variable) || (tool_parts_ && tool_parts_->program.reads(variable));
}

bool ChatTemplate::has_formatted(std::string_view text) const {
    std::call_once(parts_->has_markers, [&] { parts_->markers = user_markers(*this); });
    return std::ranges::all_of(parts_->markers, [&](const std::string& marker) {
        return !marker.empty() && text.find(marker) != std::string_view::npos;
    });
}

}  // namespace reins
