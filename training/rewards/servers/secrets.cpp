#include "rewards/servers/secrets.h"

#include <fmt/format.h>

#include "base/problem.h"
#include "base/text/utf8.h"
#include "rewards/captures.h"

namespace reins {
namespace {

// Not every name with "key" or "token" is a secret: answer_key and eos_token are ordinary arguments.
bool is_secret_name(const std::string& name) {
    static const Captures secret(
        R"((?i)(?:(?:api|access|auth|app|bearer|client|hf|hub|license|openai|anthropic|private|refresh|secret|service)"
        R"(|session|subscription|wandb|github)[-_ ]?(?:key|token)s?|^token|secret|passw(?:or)?d|passphrase|^pwd|^pass)"
        R"(|authorization|^auth|^cookie|credentials?)$)");
    return secret.found_in(repair_utf8(name));
}

bool looks_secret(const std::string& text) {
    static const Captures secret(
        R"((?<![\w-])(?:sk-[\w-]{20}|hf_[A-Za-z0-9]{30}|gh[pous]_\w{30}|AIza[\w-]{35}|AKIA[A-Z0-9]{16})|^Bearer \S+$)"
        R"(|(?i)://[^/?#\s]*@|://\S*[?&](?:[^=&]*(?:key|token|secret|passw(?:or)?d|signature|credential)|sig|code|auth)"
        R"(|authorization|pwd|jwt)=|(?:passw(?:or)?d|\bpwd|api[-_]?key|client[-_]secret)=\S)");
    return secret.found_in(repair_utf8(text));
}

// Returns the dotted name of the first secret, or "".
std::string find_secret(const Json& value, const std::string& name, bool is_named_secret) {
    if (value.is_string())
        return value != Json("") && (is_named_secret || looks_secret(value.get<std::string>())) ? name : "";
    if (!value.is_structured()) return "";
    std::string previous;  // the previous item of a list, as in ["--api-key", "…"]
    for (const auto& [key, item] : value.items()) {
        const bool follows_name = previous.find('-') != std::string::npos && is_secret_name(previous);
        previous = value.is_array() && item.is_string() ? item.get<std::string>() : "";
        std::string found = find_secret(item, fmt::format("{}.{}", name, key),
                                        is_named_secret || follows_name || is_secret_name(key));
        if (!found.empty()) return found;
    }
    return "";
}

}  // namespace

bool holds_secret(const Json& value) {
    return !find_secret(value, "value", false).empty();
}

void refuse_stored_secrets(const RewardConfig& config) {
    constexpr const char* by_variable = "set token_variable to the name of a variable that holds the token.";
    if (const Json url = config.fields.value("url", Json()); url.is_string() && looks_secret(url)) {
        throw InputError(config.key + ".url",
                         "The address contains credentials, and it would be stored with the run.",
                         fmt::format("Remove them, and {}", by_variable));
    }
    const std::string name = find_secret(config.fields.value("arguments", Json()), "arguments", false);
    if (name.empty()) return;
    throw InputError(
        config.key + ".arguments", name + " looks like a secret, and it would be stored with the run.",
        fmt::format("Remove it, and {}", config.spec().runs_user_code()
                                             ? "have the function read it from an environment variable."
                                             : by_variable));
}

}  // namespace reins
