// A conversion under way. It tracks which foreign keys were read, so that none is dropped in silence.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "base/problem.h"
#include "cli/import/foreign_files.h"

namespace reins {

// A foreign key that means the same as a setting.
struct CarriedKey {
    const char* from;
    const char* to;
    std::optional<Json> fallback = std::nullopt;  // the other trainer's default
};

// A feature that Reins lacks.
struct LackedKey {
    const char* key;
    Json neutral;  // the value that turns it off
    const char* instead;
};

class Translation {
public:
    Translation(ForeignJob job, std::vector<std::string> assignments);

    const ForeignJob& job() const { return job_; }

    // Foreign keys are dotted, and a null counts as absent.
    bool has(const std::string& key) const;
    // These mark the key as dealt with. A value of the wrong kind is refused, and gives the fallback.
    Json take(const std::string& key);
    std::string text(const std::string& key, const std::string& fallback = "");
    bool flag(const std::string& key, bool fallback = false);
    double number(const std::string& key, double fallback);
    // The default limit keeps a product of three counts inside 64 bits.
    int64_t count(const std::string& key, int64_t fallback, int64_t least = 1, int64_t most = 1000000);

    void carry(const std::vector<CarriedKey>& keys, const std::string& prefix = "");
    void lack(const std::vector<LackedKey>& keys, const std::string& prefix = "");
    // Keys that do not change what is learned. One that ends in * stands for all that start so.
    void drop(const std::vector<std::string>& keys, const std::string& prefix = "");

    // `origin` is the foreign key to blame if the value is refused.
    void set(const std::string& key, Json value, const std::string& origin = "");
    // A setting as it will stand after --set; null if it is unset.
    Json setting(const std::string& key) const;
    bool is_overridden(const std::string& key) const;

    void note(const std::string& key, const std::string& message);
    void refuse(const std::string& key, const std::string& message, const std::string& fix);

    // Applies --set, checks the result and lists what was never read. Throws InputError.
    Imported finish(const std::string& source);

private:
    const Json* find(const std::string& key) const;
    void refuse_kind(const std::string& key, const Json& value, const std::string& wanted);
    void list_unread(const Json& section, const std::string& prefix, std::vector<ImportNote>& notes) const;

    ForeignJob job_;
    std::vector<std::string> assignments_;
    Json overrides_ = Json::object();
    Json config_ = Json::object();
    std::set<std::string> taken_;
    std::vector<std::string> dropped_;
    std::map<std::string, std::string> origins_;
    std::vector<Problem> problems_;
};

}  // namespace reins
