// The parsers as functions of any bytes, for libFuzzer and for the test that replays their seeds.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.h"

namespace reins::fuzz {

// True if the parser accepted the input, and false if it refused it properly. Any exception is a finding.
using Target = bool (*)(std::string_view input);

bool tokenizer(std::string_view input);
bool chat_template(std::string_view input);
bool tool_calls(std::string_view input);
bool text_template(std::string_view input);
bool safetensors(std::string_view input);
bool torch_weights(std::string_view input);
bool socket_messages(std::string_view input);
bool math_answer(std::string_view input);
bool code_task(std::string_view input);
bool event_note(std::string_view input);
bool data_file(std::string_view input);
bool dataset_folder(std::string_view input);
bool configuration(std::string_view input);
bool foreign_config(std::string_view input);

// Keyed by the name of the target's folder in seeds/.
const std::map<std::string, Target>& targets();

// Throws std::logic_error if a parser's invariant is violated.
void require(bool holds, const char* invariant);

// An input of several parts: a text, and then parts that each follow a line "--- NAME".
struct Parts {
    explicit Parts(std::string_view input);

    std::string text;
    std::map<std::string, std::string> named;
};

// A private folder that holds only those of the parts whose names are among `files`.
fs::path folder_with(const Parts& parts, const std::vector<std::string>& files);

}  // namespace reins::fuzz
