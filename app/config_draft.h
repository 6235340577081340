// The configuration in the form. It changes only where it is edited, so opening and saving loses nothing.
#pragma once

#include <QObject>
#include <map>
#include <optional>

#include "contract/config_file.h"
#include "contract/settings.h"

namespace reins::app {

class ConfigDraft : public QObject {
    Q_OBJECT

public:
    explicit ConfigDraft(QObject* parent = nullptr);

    const Json& document() const { return document_; }
    // With defaults filled in, and the problems that need no file to find.
    const ResolvedConfig& resolved() const { return resolved_; }
    // What stands at a key such as "rewards[1].weight", else its default.
    Json value(const std::string& key) const;
    // To the chosen algorithm, or for a reward's field to that reward's type; and its group is on.
    bool applies(const std::string& key) const;
    // The chosen one, or the default in place of one that does not exist.
    std::string algorithm() const;
    bool takes_rewards() const;
    int reward_count() const;

    void replace(Json document);
    // With no value the key is taken out. What another algorithm has no use for is put aside, and comes back
    // with one that has, until the document is replaced.
    void set(const std::string& key, const std::optional<Json>& value);
    // A group comes back on with what it held, until the document is replaced.
    void switch_group(const std::string& key, bool on);
    void add_reward();
    void remove_reward(int index);

signals:
    // The form needs other fields, or other values in them. changed() follows.
    void reshaped();
    void changed();

private:
    void erase(const std::string& key);
    void drop_inapplicable(const std::string& prefix, bool is_new_type);
    void fit_to_algorithm();
    void put(const std::string& key, const Json& value);
    void settle(bool reshape);

    Json document_;
    std::map<std::string, Json> switched_off_;
    std::map<std::string, Json> put_aside_;
    ResolvedConfig resolved_;
};

// "rewards[2].weight" for "rewards[].weight" and 2.
std::string reward_key(const Setting& setting, int index);

// Writes a document as JSON, which a YAML reader takes too. Typed paths start at the working folder, so they
// are written absolute. Throws.
void save_config(Json document, const fs::path& file);

}  // namespace reins::app
