#include "formats/chat/chat_template.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/problem.h"
#include "base/text/utf8.h"
#include "formats/jinja/template.h"
#include "formats/tokenizers/tokenizer_files.h"

namespace reins {
namespace {

constexpr const char* kAnotherTemplate = "set data.chat.template to another template.";

InputError template_input_error(const jinja::TemplateError& error, const std::string& title) {
    using Kind = jinja::TemplateError::Kind;
    const std::string location = error.line > 0 ? fmt::format(" at line {}", error.line) : "";
    if (error.kind == Kind::Unsupported) {
        return {"", fmt::format("{} uses {}{}, which Reins does not support.", title, error.what(), location),
                fmt::format("Write it another way, or {}", kAnotherTemplate)};
    }
    if (error.kind == Kind::Raised) {
        return {"", fmt::format("{} refuses the messages: \"{}\".", title, error.what()),
                fmt::format("Change the messages, or {}", kAnotherTemplate)};
    }
    return {"", fmt::format("{} fails{}: {}.", title, location, error.what()),
            fmt::format("Fix the template or its input, or {}", kAnotherTemplate)};
}

jinja::Template parsed_template(const std::string& source, const std::string& title) {
    if (repair_utf8(source) != source || source.find('\0') != std::string::npos)
        throw InputError("", title + " is not UTF-8 text.", "Save it as UTF-8.");
    try {
        jinja::Template parsed(source);
        if (parsed.reads("messages")) return parsed;
    } catch (const jinja::TemplateError& error) {
        throw template_input_error(error, title);
    }
    throw InputError("", title + " never reads `messages`.",
                     fmt::format("Loop over the messages in it, or {}", kAnotherTemplate));
}

struct TemplateSource {
    fs::path file;
    std::string text;
};

// Template files override tokenizer_config.json, whose entry is the default template or a list of named ones.
std::optional<TemplateSource> find_template(const fs::path& folder, const std::string& name) {
    const fs::path additional = folder / "additional_chat_templates";
    for (const fs::path& file :
         {name == "default" ? folder / "chat_template.jinja" : fs::path(), additional / (name + ".jinja")}) {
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
        "",
        fmt::format("chat_template in {} is neither a string nor a list with a \"default\".", file.string()),
        fmt::format("Fix the file, or {}", kAnotherTemplate));
}

std::string trimmed(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(" \n") + 1);
    return std::string(text.substr(std::min(text.size(), text.find_first_not_of(" \n"))));
}

// The last marker before a user's message and the first after it, such as <|im_start|>user and <|im_end|>.
std::array<std::string, 2> user_markers(const ChatTemplate& chat_template) {
    constexpr std::string_view placeholder = "7391846205173928";
    std::string text;
    try {
        text = chat_template.render(Json::array({{{"role", "user"}, {"content", placeholder}}}), true);
    } catch (const InputError&) {
        return {};
    }
    const size_t at = text.find(placeholder);
    if (at == std::string::npos) return {};
    const std::string before = trimmed(text.substr(0, at));
    const std::string after = trimmed(text.substr(at + placeholder.size()));
    const size_t open = before.find_last_of("<[\n");
    const size_t close = after.find_first_of(">]\n");
    return {trimmed(before.substr(open == std::string::npos ? 0 : open)),
            trimmed(after.substr(0, close == std::string::npos ? close : close + 1))};
}

}  // namespace

struct ChatTemplate::Impl {
    std::string title;  // names the template at the start of an error message
    std::string text;
    jinja::Template program;
    Json variables = {{"tools", nullptr}, {"documents", nullptr}};
    mutable std::once_flag markers_once;
    mutable std::array<std::string, 2> markers;

    Impl(const std::string& source, const fs::path& folder, const std::string& name)
        : title(name), text(source), program(parsed_template(source, name)) {
        for (const auto& [role, token] : read_special_tokens(folder)) variables[role] = token;
    }
};

std::optional<ChatTemplate> ChatTemplate::of_model(const fs::path& folder) {
    const auto compile = [&](const TemplateSource& source) {
        return std::make_shared<const Impl>(source.text, folder,
                                            "The chat template in " + source.file.string());
    };
    const std::optional<TemplateSource> source = find_template(folder, "default");
    if (!source) return std::nullopt;
    ChatTemplate chat_template(compile(*source));
    try {
        if (const auto for_tools = find_template(folder, "tool_use"))
            chat_template.tool_impl_ = compile(*for_tools);
    } catch (const InputError&) {
        chat_template.tool_error_ = std::current_exception();
    }
    return chat_template;
}

// Strips an editor's byte order mark, which would otherwise start every prompt.
ChatTemplate::ChatTemplate(const std::string& source, const fs::path& folder)
    : impl_(std::make_shared<const Impl>(source.substr(source.starts_with("\xEF\xBB\xBF") ? 3 : 0), folder,
                                         "The chat template")) {}

ChatTemplate ChatTemplate::with_time(std::time_t timestamp) const {
    ChatTemplate copy = *this;
    copy.timestamp_ = timestamp;
    return copy;
}

std::string ChatTemplate::render(const Json& messages, bool add_generation_prompt,
                                 const Json& arguments) const {
    if (!arguments.is_object() && !arguments.is_null()) {
        throw InputError("", "The chat template's arguments are not a mapping.",
                         R"(Write them as in {"enable_thinking": false}.)");
    }
    const bool has_tools = arguments.contains("tools") && !arguments["tools"].is_null();
    if (has_tools && tool_error_) std::rethrow_exception(tool_error_);
    const Impl& impl = has_tools && tool_impl_ ? *tool_impl_ : *impl_;
    Json variables = impl.variables;
    for (const auto& [name, value] : arguments.items()) {
        if (name == "messages" || name == "add_generation_prompt")
            throw InputError("", name + " cannot be an argument of the chat template.",
                             "Remove it from the arguments.");
        variables[name] = value;
    }
    variables["add_generation_prompt"] = add_generation_prompt;
    variables["messages"] = messages;
    std::tm now{};
    ::localtime_r(&timestamp_, &now);
    try {
        return impl.program.render(variables, now);
    } catch (const jinja::TemplateError& error) {
        throw template_input_error(error, impl.title);
    }
}

const std::string& ChatTemplate::source() const {
    return impl_->text;
}

bool ChatTemplate::reads(const std::string& variable) const {
    return impl_->program.reads(variable) || (tool_impl_ && tool_impl_->program.reads(variable));
}

bool ChatTemplate::is_already_applied(std::string_view text) const {
    std::call_once(impl_->markers_once, [&] { impl_->markers = user_markers(*this); });
    return std::ranges::all_of(impl_->markers, [&](const std::string& marker) {
        return !marker.empty() && text.find(marker) != std::string_view::npos;
    });
}

}  // namespace reins
