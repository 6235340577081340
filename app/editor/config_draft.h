// The configuration in the form. It changes only where it is edited, so opening and saving loses nothing.
#pragma once

#include <QObject>
#include <map>
#include <optional>

#include "app/backend/host.h"
#include "schema/config/config_file.h"
#include "schema/settings/settings.h"

namespace reins::app {

class ConfigDraft : public QObject {
    Q_OBJECT

public:
    explicit ConfigDraft(QObject* parent = nullptr);

    const Json& document() const { return now_.document; }
    // A list in a setting that takes one value is a sweep. This is its first run: the one that is checked.
    const Json& first_run() const { return first_run_; }
    // The swept settings' lists, by key.
    const Json& sweep() const { return sweep_; }
    int64_t sweep_size() const;
    // False where only one run can come of it, as in a fork.
    bool offers_sweeps() const { return offers_sweeps_; }
    void offer_sweeps(bool offered) { offers_sweeps_ = offered; }
    // The first run with defaults filled in, and the problems that need no file to find.
    const ResolvedConfig& resolved() const { return resolved_; }
    // Where the document comes from, in a few words.
    const QString& origin() const { return now_.origin; }
    // What stands at a key such as "rewards[1].weight", else its default. Of a sweep, the first value.
    Json value(const std::string& key) const;
    bool differs_from_default(const std::string& key) const;
    // To the chosen algorithm, or for a reward's field to that reward's type; and its group is on.
    bool applies(const std::string& key) const;
    // The chosen one, or the default in place of one that does not exist.
    std::string algorithm() const;
    bool takes_rewards() const;
    int reward_count() const;

    // Where it is checked and would run. It is no part of the document.
    const Host& host() const { return host_; }
    void set_host(const Host& host);

    void replace(Json document, const QString& origin = {});
    // As replace(), for a document that is the same one, typed over.
    void rewrite(Json document);
    // With no value the key is taken out. What another algorithm has no use for is put aside, and comes back
    // with one that has, until the document is replaced.
    void set(const std::string& key, const std::optional<Json>& value);
    // A group comes back on with what it held, until the document is replaced.
    void switch_group(const std::string& key, bool on);
    void add_reward();
    void remove_reward(int index);
    // Several settings at once, by dotted key. Null takes out one that cannot be null.
    void apply(const Json& changes);
    void reset(const std::string& key);

    // Typing in one field is one step, until something else is changed.
    bool can_undo() const { return !past_.empty(); }
    bool can_redo() const { return !future_.empty(); }
    void undo() { travel(past_, future_); }
    void redo() { travel(future_, past_); }

signals:
    // The form needs other fields, or other values in them. changed() follows.
    void reshaped();
    void changed();

private:
    struct Version {
        Json document;
        QString origin;
        std::map<std::string, Json> switched_off;
        std::map<std::string, Json> put_aside;
    };

    // True if the form needs other fields.
    bool change(const std::string& key, const std::optional<Json>& value);
    void erase(const std::string& key);
    void drop_inapplicable(const std::string& prefix, bool is_new_type);
    void fit_to_algorithm();
    void put(const std::string& key, const Json& value);
    // Ends an edit. Edits in a row with the same `typed_in` are one step.
    void commit(bool reshape, const std::string& typed_in = {});
    void travel(std::vector<Version>& from, std::vector<Version>& to);
    void find_sweep();
    void settle(bool reshape);

    Host host_;
    Version now_;
    Version committed_;
    std::vector<Version> past_;
    std::vector<Version> future_;
    std::string typed_in_;
    Json first_run_;
    Json sweep_;
    bool offers_sweeps_ = true;
    ResolvedConfig resolved_;
};

bool can_be_swept(const Setting& setting);

// "rewards[2].weight" for "rewards[].weight" and 2.
std::string reward_key(const Setting& setting, int index);

// Typed paths start at the working folder. Looks at files, and throws.
Json with_absolute_paths(Json document);
// Writes that as JSON, which a YAML reader takes too. Throws.
void save_config(Json document, const fs::path& file);

}  // namespace reins::app
