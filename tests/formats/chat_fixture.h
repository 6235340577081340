// A byte-level tokenizer and a small chat template.
#pragma once

#include <QTemporaryDir>

#include "formats/chat/chat.h"

namespace reins::test {

// Four tokens around each message, and three more in all with the generation prompt.
inline constexpr const char* kSmallChatTemplate =
    "{{ bos_token }}{% for m in messages %}[{{ m.role[0] }}]{{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}=>{% endif %}";

// One token for each byte. Like Llama's, the tokenizer puts its BOS token before plain text.
class ChatModelFolder {
public:
    explicit ChatModelFolder(const Json& config = {{"bos_token", "<s>"},
                                                   {"eos_token", {{"content", "</s>"}}}}) {
        Json spec = Json::parse(R"({
            "added_tokens": [{"id": 256, "content": "<s>", "special": true},
                             {"id": 257, "content": "</s>", "special": true}],
            "post_processor": {"type": "TemplateProcessing", "special_tokens": {"s": {"ids": [256]}},
                               "single": [{"SpecialToken": {"id": "s"}}, {"Sequence": {"id": "A"}}]},
            "model": {"type": "BPE", "byte_fallback": true, "merges": []}})");
        for (int byte = 0; byte < 256; ++byte)
            spec["model"]["vocab"][QString::asprintf("<0x%02X>", byte).toStdString()] = byte;
        write_file_atomically(path() / "tokenizer.json", spec.dump());
        write_file_atomically(path() / "tokenizer_config.json", config.dump());
    }

    fs::path path() const { return folder_.path().toStdString(); }

private:
    QTemporaryDir folder_;
};

inline Json chat_of(const std::vector<std::pair<std::string, std::string>>& turns) {
    Json messages = Json::array();
    for (const auto& [role, content] : turns) messages.push_back({{"role", role}, {"content", content}});
    return messages;
}

inline std::string repeated(const std::string& unit, int count) {
    return QString::fromStdString(unit).repeated(count).toStdString();
}

struct ChatFixture {
    ChatModelFolder folder_;
    Tokenizer tokenizer_{folder_.path()};
    ChatTemplate template_{kSmallChatTemplate, folder_.path()};

    ChatTemplate parsed(const std::string& source) const {
        return {"{% set m = messages %}" + source, folder_.path()};
    }
};

}  // namespace reins::test
