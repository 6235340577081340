#include "app/rewards/group_table.h"

#include <algorithm>
#include <functional>

#include "app/run/record_parsing.h"
#include "app/samples/sample_table.h"
#include "app/widgets/formatting.h"
#include "schema/records/records.h"

namespace reins::app {
namespace {

template <typename Item, typename Cell>
QStringList cells_of(const std::vector<Item>& items, Cell cell) {
    QStringList cells;
    for (const Item& item : items) cells << cell(item);
    return cells;
}

// The rows of the named rewards, and the texts.
GroupTable table_of_rewards(const std::vector<Sample>& samples) {
    GroupTable table;
    if (samples.empty()) return table;
    table.step = samples.front().step;
    table.prompt = samples.front().prompt_gist();
    table.responses = cells_of(samples, [](const Sample& sample) { return sample.response; });
    for (const Sample& sample : samples) table.conversations.push_back(sample.conversation);
    for (const auto& reward : samples.front().rewards) {
        table.rows.push_back({one_line(reward.first), cells_of(samples, [&](const Sample& sample) {
                                  return format_fixed_number(sample.named_reward(reward.first));
                              })});
    }
    return table;
}

GroupTable::Row row_of_lengths(const std::vector<Sample>& samples) {
    return {
        "Length", cells_of(samples, [](const Sample& sample) {
            return (sample.length ? counted(*sample.length, "token") : format_fixed_number(std::nullopt)) +
                   (sample.finish == "length" ? ", truncated" : "");
        })};
}

void add_row_of_turns(const std::vector<Sample>& samples, GroupTable& table) {
    if (std::ranges::none_of(samples, &Sample::turn_count)) return;
    table.rows.push_back({"Episode", cells_of(samples, [](const Sample& sample) {
                              const bool was_ended = sample.finish == "max_turns" ||
                                                     is_failed_finish(sample.finish.toStdString());
                              return counted(sample.turn_count, "turn") + ", " +
                                     (was_ended ? format_finish_reason(sample)
                                                : counted(sample.call_count, "call"));
                          })});
}

QString format_place(std::optional<int> place) {
    return place ? QString("#%1").arg(*place) : "No reward";
}

QString format_change(const QString& before, const QString& after) {
    return before == after ? before : before + " → " + after;
}

}  // namespace

GroupTable recorded_group(const index::SampleReply& reply) {
    std::vector<Sample> samples(reply.group.size());
    std::ranges::transform(reply.group, samples.begin(), to_sample);
    std::ranges::stable_sort(samples, std::greater(), [](const Sample& sample) { return sample.reward; });
    GroupTable table = table_of_rewards(samples);
    table.headings = cells_of(samples, [&](const Sample& sample) {
        const auto better =
            std::ranges::count_if(samples, [&](const Sample& other) { return other.reward > sample.reward; });
        return format_place(sample.reward ? std::optional(static_cast<int>(better) + 1) : std::nullopt) +
               "  " + one_line(sample.id);
    });
    const auto numbers = [&](std::optional<double> Sample::*field) {
        return cells_of(samples,
                        [field](const Sample& sample) { return format_fixed_number(sample.*field); });
    };
    table.rows.push_back({"Total reward", numbers(&Sample::reward), true});
    if (std::ranges::any_of(samples, [](const Sample& sample) { return sample.advantage.has_value(); }))
        table.rows.push_back({"Advantage", numbers(&Sample::advantage), true});
    table.rows.push_back(row_of_lengths(samples));
    add_row_of_turns(samples, table);
    const auto own = std::ranges::find(samples, to_sample(reply.record).id, &Sample::id);
    if (own != samples.end()) table.headings[own - samples.begin()] += " (selected)";
    return table;
}

GroupTable reweighted_group(const index::ReweightedGroup& group) {
    using Compared = index::ReweightedSample;
    std::vector<Sample> samples(group.samples.size());
    std::ranges::transform(group.samples, samples.begin(), to_sample, &Compared::row);
    GroupTable table = table_of_rewards(samples);
    table.headings = cells_of(group.samples, [](const Compared& it) {
        return format_change(format_place(it.before.place), format_place(it.after.place));
    });
    const auto changes = [&](std::optional<double> index::Standing::*field) {
        return cells_of(group.samples, [field](const Compared& it) {
            return format_change(format_fixed_number(it.before.*field), format_fixed_number(it.after.*field));
        });
    };
    table.rows.push_back({"Total reward", changes(&index::Standing::reward), true});
    if (std::ranges::any_of(group.samples,
                            [](const Compared& it) { return it.before.advantage || it.after.advantage; }))
        table.rows.push_back({"Advantage", changes(&index::Standing::advantage), true});
    table.rows.push_back(row_of_lengths(samples));
    add_row_of_turns(samples, table);
    return table;
}

}  // namespace reins::app
