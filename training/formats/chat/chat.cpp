#include "formats/chat/chat.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.h"
#include "base/text/utf8.h"
#include "formats/text/unicode.h"

namespace reins {
namespace {

// A message, and how many bytes may be removed from the start of its content.
struct Truncatable {
    size_t message;
    int64_t bytes;
};

// The last visible character always stays, so that no template treats the message as empty.
int64_t truncatable_bytes(std::string_view content) {
    size_t at = content.size();
    while (at > 0 && is_whitespace(previous_character(content, at))) {
    }
    return static_cast<int64_t>(at);
}

std::vector<Truncatable> truncation_order(const Json& messages) {
    size_t last_user = messages.size();
    for (size_t index = 0; index < messages.size(); ++index) {
        if (messages[index].at("role") == "user") last_user = index;
    }
    const auto priority = [&](const Truncatable& part) {
        const Json& role = messages[part.message].at("role");
        if (role == "assistant" && part.message + 1 == messages.size()) return 3;
        if (role == "system" || role == "developer") return 2;
        return part.message == last_user ? 1 : 0;
    };
    std::vector<Truncatable> order;
    for (const Json& message : messages)
        order.push_back(
            {order.size(), truncatable_bytes(message.at("content").get_ref<const std::string&>())});
    std::ranges::stable_sort(order, {}, priority);
    return order;
}

// Removes `bytes` in total, rounding up to the end of a UTF-8 character.
Json truncated_chat(Json messages, const std::vector<Truncatable>& order, int64_t bytes) {
    for (const Truncatable& part : order) {
        auto& content = messages[part.message]["content"].get_ref<std::string&>();
        int64_t removed = std::min(bytes, part.bytes);
        bytes -= removed;
        while (removed < part.bytes && continues_character(content[removed])) ++removed;
        content.erase(0, removed);
    }
    return messages;
}

}  // namespace

void require_roles_rendered(const ChatTemplate& chat_template, const Json& messages,
                            bool add_generation_prompt, const Json& arguments) {
    constexpr const char* marker = "[the content of this message]";
    std::vector<Json> rendered_roles = {"system", "user", "assistant", "tool"};
    for (size_t index = 0; index < messages.size(); ++index) {
        const Json& role = messages[index].at("role");
        if (std::find(rendered_roles.begin(), rendered_roles.end(), role) != rendered_roles.end()) continue;
        Json marked = messages;
        marked[index]["content"] = marker;
        if (chat_template.render(marked, add_generation_prompt, arguments).find(marker) ==
            std::string::npos) {
            throw InputError(
                "",
                fmt::format("The chat template drops message {}, whose role is {}.", index + 1, role.dump()),
                R"(Use the roles "system", "user" and "assistant".)");
        }
        rendered_roles.push_back(role);
    }
}

RenderedChat render_chat(const ChatTemplate& chat_template, const Tokenizer& tokenizer, Json messages,
                         bool add_generation_prompt, const Json& arguments) {
    std::string text = chat_template.render(messages, add_generation_prompt, arguments);
    require_roles_rendered(chat_template, messages, add_generation_prompt, arguments);
    Tokens tokens = tokenizer.encode_plain(text);
    return {std::move(messages), std::move(text), std::move(tokens)};
}

std::optional<RenderedChat> fit_chat(const ChatTemplate& chat_template, const Tokenizer& tokenizer,
                                     Json messages, bool add_generation_prompt, const Json& arguments,
                                     int64_t limit) {
    RenderedChat full =
        render_chat(chat_template, tokenizer, std::move(messages), add_generation_prompt, arguments);
    if (std::ssize(full.tokens) <= limit) return full;

    const std::vector<Truncatable> order = truncation_order(full.messages);
    const auto render_without = [&](int64_t bytes) {
        return render_chat(chat_template, tokenizer, truncated_chat(full.messages, order, bytes),
                           add_generation_prompt, arguments);
    };
    const auto excess = [&](const RenderedChat& chat) {
        return static_cast<double>(std::ssize(chat.tokens) - limit) - 0.5;
    };
    int64_t too_few = 0;
    int64_t enough = 0;
    for (const Truncatable& part : order) enough += part.bytes;
    RenderedChat fitting = render_without(enough);
    if (excess(fitting) > 0) return std::nullopt;

    // Regula falsi: the token count falls roughly linearly with the bytes removed. The weight of a bound that
    // does not move is halved each time (the Illinois method), so that convergence stays fast.
    double over = excess(full);
    double under = -excess(fitting);
    for (std::optional<bool> last_fitted; enough - too_few > 1;) {
        const auto estimate =
            static_cast<int64_t>(static_cast<double>(enough - too_few) * over / (over + under));
        const int64_t bytes = std::clamp(too_few + estimate, too_few + 1, enough - 1);
        RenderedChat attempt = render_without(bytes);
        const bool fits = excess(attempt) < 0;
        if (last_fitted == fits) (fits ? over : under) /= 2;
        last_fitted = fits;
        (fits ? enough : too_few) = bytes;
        (fits ? under : over) = std::abs(excess(attempt));
        if (fits) fitting = std::move(attempt);
    }
    fitting.truncated = true;
    return fitting;
}

}  // namespace reins
