#include "formats/chat/chat.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.h"
#include "formats/text/unicode.h"
#include "formats/text/utf8.h"

namespace reins {
namespace {

// The start of one message's content, which may be taken away.
struct Cuttable {
    size_t message;
    int64_t bytes;
};

// The last visible character stays, so that no template takes the message for an empty one.
int64_t cuttable_bytes(std::string_view content) {
    size_t at = content.size();
    while (at > 0 && is_whitespace(previous_character(content, at))) {
    }
    return static_cast<int64_t>(at);
}

std::vector<Cuttable> in_cutting_order(const Json& messages) {
    size_t last_user = messages.size();
    for (size_t index = 0; index < messages.size(); ++index) {
        if (messages[index].at("role") == "user") last_user = index;
    }
    const auto turn = [&](const Cuttable& cuttable) {
        const Json& role = messages[cuttable.message].at("role");
        if (role == "assistant" && cuttable.message + 1 == messages.size()) return 3;
        if (role == "system" || role == "developer") return 2;
        return cuttable.message == last_user ? 1 : 0;
    };
    std::vector<Cuttable> order;
    for (const Json& message : messages)
        order.push_back({order.size(), cuttable_bytes(message.at("content").get_ref<const std::string&>())});
    std::ranges::stable_sort(order, {}, turn);
    return order;
}

// Takes away `bytes` in all, and the rest of a character that is hit.
Json shortened_chat(Json messages, const std::vector<Cuttable>& order, int64_t bytes) {
    for (const Cuttable& cuttable : order) {
        auto& content = messages[cuttable.message]["content"].get_ref<std::string&>();
        int64_t taken = std::min(bytes, cuttable.bytes);
        bytes -= taken;
        while (taken < cuttable.bytes && (static_cast<unsigned char>(content[taken]) & 0xC0) == 0x80) ++taken;
        content.erase(0, taken);
    }
    return messages;
}

}  // namespace

void require_roles_shown(const ChatTemplate& chat_template, const Json& messages, bool add_generation_prompt,
                         const Json& arguments) {
    constexpr const char* marker = "[the content of this message]";
    std::vector<Json> shown = {"system", "user", "assistant", "tool"};
    for (size_t index = 0; index < messages.size(); ++index) {
        const Json& role = messages[index].at("role");
        if (std::find(shown.begin(), shown.end(), role) != shown.end()) continue;
        Json marked = messages;
        marked[index]["content"] = marker;
        if (chat_template.render(marked, add_generation_prompt, arguments).find(marker) ==
            std::string::npos) {
            throw InputError("",
                             fmt::format("The chat template leaves out message {}, whose role is {}.",
                                         index + 1, role.dump()),
                             R"(Use the roles "system", "user" and "assistant".)");
        }
        shown.push_back(role);
    }
}

RenderedChat render_chat(const ChatTemplate& chat_template, const Tokenizer& tokenizer, Json messages,
                         bool add_generation_prompt, const Json& arguments) {
    std::string text = chat_template.render(messages, add_generation_prompt, arguments);
    require_roles_shown(chat_template, messages, add_generation_prompt, arguments);
    Tokens tokens = tokenizer.encode_plain(text);
    return {std::move(messages), std::move(text), std::move(tokens)};
}

std::optional<RenderedChat> fit_chat(const ChatTemplate& chat_template, const Tokenizer& tokenizer,
                                     Json messages, bool add_generation_prompt, const Json& arguments,
                                     int64_t limit) {
    RenderedChat whole =
        render_chat(chat_template, tokenizer, std::move(messages), add_generation_prompt, arguments);
    if (std::ssize(whole.tokens) <= limit) return whole;

    const std::vector<Cuttable> order = in_cutting_order(whole.messages);
    const auto without = [&](int64_t bytes) {
        return render_chat(chat_template, tokenizer, shortened_chat(whole.messages, order, bytes),
                           add_generation_prompt, arguments);
    };
    const auto excess = [&](const RenderedChat& chat) {
        return static_cast<double>(std::ssize(chat.tokens) - limit) - 0.5;
    };
    int64_t too_few = 0;
    int64_t enough = 0;
    for (const Cuttable& cuttable : order) enough += cuttable.bytes;
    RenderedChat fitting = without(enough);
    if (excess(fitting) > 0) return std::nullopt;

    // Tokens fall about in step with the bytes taken, so the line between two tries points at the next. An
    // end that stays put counts for less and less (the Illinois method), lest the other one creep.
    double over = excess(whole);
    double under = -excess(fitting);
    for (std::optional<bool> last_fitted; enough - too_few > 1;) {
        const auto reach =
            static_cast<int64_t>(static_cast<double>(enough - too_few) * over / (over + under));
        const int64_t bytes = std::clamp(too_few + reach, too_few + 1, enough - 1);
        RenderedChat attempt = without(bytes);
        const bool fits = excess(attempt) < 0;
        if (last_fitted == fits) (fits ? over : under) /= 2;
        last_fitted = fits;
        (fits ? enough : too_few) = bytes;
        (fits ? under : over) = std::abs(excess(attempt));
        if (fits) fitting = std::move(attempt);
    }
    fitting.cut = true;
    return fitting;
}

}  // namespace reins
