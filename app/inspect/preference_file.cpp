#include "app/inspect/preference_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <QDateTime>
#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "app/backend/document_fields.h"
#include "base/json/json_limits.h"
#include "base/problem.h"
#include "schema/records/records.h"

namespace reins::app {
namespace {

// A string as it is, or the joined contents of a chat's messages.
std::string joined_content(const Json& value) {
    if (!value.is_array()) return value.is_string() ? value.get<std::string>() : to_line(value);
    std::string text;
    for (const Json& message : value) {
        if (&message != &value.front()) text += '\0';
        text += joined_content(message.contains("content") ? message["content"] : message);
        if (message.contains("tool_calls")) text += to_line(message["tool_calls"]);
    }
    return text;
}

uint64_t identity_of(const Json& prompt, std::string one, std::string other) {
    if (other < one) std::swap(one, other);
    return std::hash<std::string>()(joined_content(prompt) + '\1' + one + '\1' + other);
}

ResponseSource response_source(const Json& source) {
    return {string_at(source, "run").toStdString(), number_at(source, "step").value_or(0),
            number_at<double>(source, "reward")};
}

int64_t read_judged_rows(const fs::path& file, const std::string& one, const std::string& other,
                         Judged& judged) {
    if (!fs::exists(file)) return 0;
    std::ifstream lines(file);
    if (!lines || !fs::is_regular_file(file))
        throw InputError("", file.string() + " cannot be read.",
                         "Check its permissions, or choose another file.");
    int64_t rows = 0;
    int64_t number = 0;
    for (std::string line; std::getline(lines, line);) {
        ++number;
        if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
        const Json row = json_or_discarded(line);
        if (!row.contains("prompt") || !row.contains(one) || !row.contains(other)) {
            std::string message = file.string() + ", line " + std::to_string(number);
            message += R"(: it is not a JSON object with "prompt", ")" + one;
            message += R"(" and ")" + other + R"(".)";
            throw InputError("", message, "Fix or remove that line, or choose another file.");
        }
        judged.identities.insert(
            identity_of(row["prompt"], joined_content(row[one]), joined_content(row[other])));
        if (row.contains(one + "_source") && row.contains(other + "_source")) {
            judged.judgements.push_back({response_source(row[one + "_source"]),
                                         response_source(row[other + "_source"]), one == "first"});
        }
        ++rows;
    }
    return rows;
}

// Two windows may write to one file. The lock is on the folder, because an undo replaces the file.
Descriptor lock_folder_of(const fs::path& file) {
    Descriptor folder = open_file(file.parent_path(), O_RDONLY);
    // Any other failure means that the file system, such as NFS, cannot lock a folder. Saving continues
    // without.
    while (::flock(folder.get(), LOCK_EX) != 0 && errno == EINTR) continue;
    return folder;
}

void append_line(const fs::path& file, const std::string& line) {
    fs::create_directories(file.parent_path());
    const Descriptor lock = lock_folder_of(file);
    const Descriptor out = open_file(file, O_RDWR | O_APPEND | O_CREAT);
    const uintmax_t size = fs::file_size(file);
    char last = '\n';
    const bool lacks_newline =
        size > 0 && ::pread(out.get(), &last, 1, static_cast<off_t>(size - 1)) == 1 && last != '\n';
    try {
        write_all(out, lacks_newline ? '\n' + line : line, file);
        sync_to_disk(file);
        sync_to_disk(file.parent_path());
    } catch (const std::system_error&) {
        std::error_code ignored;
        fs::resize_file(file, size, ignored);
        throw;
    }
}

}  // namespace

uint64_t Comparison::identity() const {
    const auto saved_text = [](const Candidate& candidate) {
        return candidate.messages.is_null() ? candidate.response : joined_content(candidate.messages);
    };
    return identity_of(prompt_fields.at("prompt"), saved_text(left), saved_text(right));
}

Comparison to_comparison(const Json& left, const std::string& left_run, const Json& right,
                         const std::string& right_run) {
    Json prompt_fields = {{"prompt", left.at("prompt")}};
    const auto candidate = [&](const Json& row, const std::string& run) {
        const Json& turns = json_at(row, "turns");
        // No chat template knows an agent's feedback.
        const bool is_chat = prompt_fields["prompt"].is_array() &&
                             std::none_of(turns.begin(), turns.end(), [](const Json& message) {
                                 return json_at(message, "role") == "environment";
                             });
        return Candidate{row.at("response"),
                         {{"run", run},
                          {"id", row.at("id")},
                          {"step", row.at("step")},
                          {"reward", json_at(row, "reward")}},
                         to_conversation(turns_from_record(row), string_at(row, "finish").toStdString()),
                         is_chat ? turns : Json()};
    };
    const Json columns = left.value("columns", Json::object());
    // A chat is saved as messages, since training applies the chat template. The exception is a model with no
    // template: it saw the chat in the instruction format and cannot accept messages.
    const auto rendered = left.at("prompt").get<std::string>();
    const bool is_instruction_format =
        rendered.ends_with("\n\nResponse:\n") && rendered.find("Instruction:\n") != std::string::npos;
    if (columns.contains(kChatColumn) && !is_instruction_format) {
        prompt_fields["prompt"] = columns[kChatColumn];
        for (const char* name : {"tools", "chat_template_kwargs"}) {
            if (columns.contains(name)) prompt_fields[name] = columns[name];
        }
    }
    return {prompt_fields, candidate(left, left_run), candidate(right, right_run)};
}

Judgement to_judgement(const Comparison& comparison, Verdict verdict) {
    Judgement judgement{response_source(comparison.left.source), response_source(comparison.right.source),
                        verdict == Verdict::Tie};
    if (verdict == Verdict::Right) std::swap(judgement.chosen, judgement.rejected);
    return judgement;
}

fs::path ties_file(const fs::path& preferences) {
    return fs::path(preferences).replace_extension(".ties.jsonl");
}

Judged read_judged(const fs::path& preferences) {
    if (preferences.extension() != ".jsonl")
        throw InputError("", "Choices are saved as JSON Lines.", "Use a file name that ends in .jsonl.");
    Judged judged;
    judged.preferences = read_judged_rows(preferences, "chosen", "rejected", judged);
    judged.ties = read_judged_rows(ties_file(preferences), "first", "second", judged);
    return judged;
}

SavedVerdict save_verdict(const fs::path& preferences, const Comparison& comparison, Verdict verdict) {
    const bool tie = verdict == Verdict::Tie;
    const Candidate& one = verdict == Verdict::Right ? comparison.right : comparison.left;
    const Candidate& other = verdict == Verdict::Right ? comparison.left : comparison.right;
    const auto response_json = [&](const Candidate& candidate) {
        if (!candidate.messages.is_null()) return candidate.messages;
        if (!comparison.prompt_fields.at("prompt").is_array()) return Json(candidate.response);
        return Json::array({{{"role", "assistant"}, {"content", candidate.response}}});
    };
    Json row = comparison.prompt_fields;
    row[tie ? "first" : "chosen"] = response_json(one);
    row[tie ? "second" : "rejected"] = response_json(other);
    row[tie ? "first_source" : "chosen_source"] = one.source;
    row[tie ? "second_source" : "rejected_source"] = other.source;
    row["judged_at"] = QDateTime::currentSecsSinceEpoch();
    SavedVerdict saved{fs::weakly_canonical(fs::absolute(tie ? ties_file(preferences) : preferences)),
                       to_line(row)};
    append_line(saved.file, saved.line);
    return saved;
}

void remove_verdict(const SavedVerdict& saved) {
    const Descriptor lock = lock_folder_of(saved.file);
    std::string content = read_file(saved.file);
    const size_t start = content.rfind(saved.line);
    if (start == std::string::npos) {
        throw InputError(
            "", saved.file.string() + " has been edited and no longer contains that choice as saved.",
            "Remove the choice's line by hand.");
    }
    if (start + saved.line.size() == content.size()) {
        fs::resize_file(saved.file, start);
        return sync_to_disk(saved.file);
    }
    // Sync the copy to disk before it replaces the file.
    const fs::path copy = saved.file.string() + ".undoing";
    write_file_atomically(copy, content.erase(start, saved.line.size()));
    fs::permissions(copy, fs::status(saved.file).permissions());
    sync_to_disk(copy);
    fs::rename(copy, saved.file);
    sync_to_disk(saved.file.parent_path());
}

}  // namespace reins::app
