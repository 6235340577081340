// The state of one config conversion. It tracks which source keys were read, so that none is silently lost.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "base/problem.h"
#include "cli/import/foreign_files.h"

namespace reins {

// A source key that maps directly to a Reins setting.
struct MappedKey {
    const char* from;
    const char* to;
    std::optional<Json> default_value = std::nullopt;  // the other trainer's default
};

// A source key for a feature that Reins lacks.
struct UnsupportedKey {
    const char* key;
    Json neutral;         // the value that turns the feature off
    const char* instead;  // what Reins does instead, for the note
};

class ConfigConverter {
public:
    ConfigConverter(ForeignJob job, std::vector<std::string> assignments);

    const ForeignJob& job() const { return job_; }

    // Source keys are dotted paths, and a null counts as absent.
    bool has(const std::string& key) const;
    // These mark the key as handled. A value of the wrong type records an error and returns the default.
    Json take(const std::string& key);
    std::string take_string(const std::string& key, const std::string& default_value = "");
    bool take_bool(const std::string& key, bool default_value = false);
    double take_number(const std::string& key, double default_value);
    // The default limit keeps a product of three counts inside 64 bits.
    int64_t take_int(const std::string& key, int64_t default_value, int64_t min_value = 1,
                     int64_t max_value = 1000000);

    void map_keys(const std::vector<MappedKey>& keys, const std::string& prefix = "");
    void note_unsupported(const std::vector<UnsupportedKey>& keys, const std::string& prefix = "");
    // Keys that do not affect what is learned. A trailing * matches any suffix.
    void ignore(const std::vector<std::string>& keys, const std::string& prefix = "");

    // `origin` is the source key to name in the error if the value is invalid.
    void set(const std::string& key, Json value, const std::string& origin = "");
    // A setting's value after --set is applied; null if it is unset.
    Json setting(const std::string& key) const;
    bool is_overridden(const std::string& key) const;

    void note(const std::string& key, const std::string& message);
    void refuse(const std::string& key, const std::string& message, const std::string& fix);

    // Applies --set, validates the result and adds notes for keys that were never read. Throws InputError.
    Imported finish(const std::string& source);

private:
    const Json* find(const std::string& key) const;
    void refuse_type(const std::string& key, const Json& value, const std::string& expected);
    void list_unread(const Json& section, const std::string& prefix, std::vector<ImportNote>& notes) const;

    ForeignJob job_;
    std::vector<std::string> assignments_;
    Json overrides_ = Json::object();
    Json config_ = Json::object();
    std::set<std::string> taken_;
    std::vector<std::string> ignored_;
    std::map<std::string, std::string> origins_;
    std::vector<Problem> problems_;
};

}  // namespace reins
