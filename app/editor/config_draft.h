// The configuration being edited in the form. Only edited keys change, so opening and saving loses nothing.
#pragma once

#include <QObject>
#include <map>
#include <optional>
#include <utility>

#include "app/backend/host.h"
#include "schema/config/config_file.h"
#include "schema/config/sweep_file.h"
#include "schema/settings/settings.h"

namespace reins::app {

class ConfigDraft : public QObject {
    Q_OBJECT

public:
    explicit ConfigDraft(QObject* parent = nullptr);

    const Json& document() const { return current_.document; }
    // A list in a single-valued setting is a sweep. This is the sweep's first run, which preflight checks.
    const Json& first_run() const { return first_run_; }
    // The swept settings' lists, by key.
    const Json& sweep() const { return sweep_; }
    int64_t sweep_size() const;
    // False if the draft must produce exactly one run, as in a fork.
    bool allows_sweeps() const { return allows_sweeps_ && !is_fork(); }
    void set_allows_sweeps(bool allowed) { allows_sweeps_ = allowed; }
    // The first run with defaults filled in, and the problems that can be found without reading files.
    const ResolvedConfig& resolved() const { return resolved_; }
    // Where the document comes from, in a few words.
    const QString& origin() const { return current_.origin; }
    // The folder of the run that this draft forks, or empty. Undo and Redo leave and re-enter the fork.
    const QString& fork_parent() const { return current_.fork_parent; }
    // Names the run whose fork is planned. The draft is a fork while it descends from that run.
    void set_planned_fork(const Host& host, const QString& folder) { planned_fork_ = {host, folder}; }
    bool is_fork() const {
        return !fork_parent().isEmpty() && planned_fork_ == std::pair(host_, fork_parent());
    }
    // Whether the draft is a fork that cannot change this setting.
    bool is_locked(const std::string& key) const;
    // The value at a key such as "rewards[1].weight", or its default. For a sweep, the first value.
    Json value(const std::string& key) const;
    bool differs_from_default(const std::string& key) const;
    // Whether the setting applies to the chosen algorithm (for a reward's field, to that reward's type) and
    // its group is enabled.
    bool applies(const std::string& key) const;
    // The chosen algorithm, or the default if that name is invalid.
    std::string algorithm() const;
    bool uses_rewards() const;
    int reward_count() const;
    // As the metrics will show it. Empty if the reward is not valid enough to have one.
    QString reward_name(int index) const;

    // The host that checks and would run the draft. It is not part of the document.
    const Host& host() const { return host_; }
    void set_host(const Host& host);

    void replace(Json document, const QString& origin = {}, const QString& fork_parent = {});
    // Like replace(), for a text edit of the current document.
    void rewrite(Json document);
    // No value removes the key. Changing the algorithm stashes the settings that no longer apply. They are
    // restored with an algorithm that uses them, unless the document has been replaced.
    void set(const std::string& key, const std::optional<Json>& value);
    // Re-enabling a group restores its values, unless the document has been replaced.
    void switch_group(const std::string& key, bool on);
    void add_reward();
    void remove_reward(int index);
    // Sets several settings at once, by dotted key. Null removes a setting that is not nullable.
    void apply(const Json& changes);
    void reset(const std::string& key);
    // For when a file that the draft names may have been edited.
    void recheck() { emit changed(); }

    // Consecutive typing in one field is a single undo step.
    bool can_undo() const { return !undo_stack_.empty(); }
    bool can_redo() const { return !redo_stack_.empty(); }
    void undo() { restore(undo_stack_, redo_stack_); }
    void redo() { restore(redo_stack_, undo_stack_); }

signals:
    // The form must rebuild its fields or reload their values. changed() follows.
    void structure_changed();
    void changed();

private:
    struct Snapshot {
        Json document;
        QString origin;
        QString fork_parent;
        std::map<std::string, Json> switched_off;
        std::map<std::string, Json> stashed;
    };

    // Returns true if the form must rebuild its fields.
    bool change(const std::string& key, const std::optional<Json>& value);
    void erase(const std::string& key);
    void drop_inapplicable(const std::string& prefix, bool is_new_type);
    void fit_to_algorithm();
    void put(const std::string& key, const Json& value);
    // Ends an edit. Consecutive edits with the same `merge_key` form one undo step.
    void commit(bool restructure, const std::string& merge_key = {});
    void restore(std::vector<Snapshot>& from, std::vector<Snapshot>& to);
    void find_sweep();
    void resolve(bool restructure);

    Host host_;
    std::pair<Host, QString> planned_fork_;
    Snapshot current_;
    Snapshot committed_;
    std::vector<Snapshot> undo_stack_;
    std::vector<Snapshot> redo_stack_;
    std::string merge_key_;
    Json first_run_;
    Json sweep_;
    bool allows_sweeps_ = true;
    ResolvedConfig resolved_;
};

// The configuration of an empty form.
Json empty_document();

bool is_fixed_in_fork(const Setting& setting);

// "rewards[2].weight" for "rewards[].weight" and 2.
std::string reward_key(const Setting& setting, int index);

// Resolves relative paths against the working folder. Accesses files and can throw.
Json with_absolute_paths(Json document);
// Saves with absolute paths, as JSON, which is also valid YAML. Can throw.
void save_config(Json document, const fs::path& file);

}  // namespace reins::app
