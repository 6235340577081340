// What the sweep dialog offers, and the changes that its rows amount to.
#pragma once

#include <QStringList>
#include <cstdint>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins::app {

class ConfigDraft;

struct SweepRow {
    std::string key;
    QString values;  // separated by commas. A row without any is ignored
};

struct SweepProposal {
    Json changes = Json::object();  // for ConfigDraft::apply()
    int64_t runs = 1;
    QStringList factors;  // the number of values in each row that has any
    QString error;        // names the row's setting. If it is set, the rest is meaningless
};

// The draft's sweep or, if it has none, three learning rates around its own and three seeds.
std::vector<SweepRow> initial_sweep_rows(const ConfigDraft& draft);
// In the order of the form.
std::vector<std::string> sweepable_keys(const ConfigDraft& draft);
// Also ends the draft's sweeps that have no row. A row with one value sets that value.
SweepProposal propose_sweep(const ConfigDraft& draft, const std::vector<SweepRow>& rows);

}  // namespace reins::app
