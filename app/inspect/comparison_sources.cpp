#include "app/inspect/comparison_sources.h"

#include <QRandomGenerator>
#include <algorithm>
#include <array>
#include <set>

#include "app/backend/reply_fields.h"
#include "app/run/attached_run.h"
#include "app/samples/sample_service.h"

namespace reins::app {
namespace {

class OneRunPairs : public ComparisonSource {
public:
    OneRunPairs(AttachedRun& run, Pairing pairing) : run_(run), pairing_(pairing) {}

    void draw(const Taker& take, const OnFailure& failed) override {
        using Drawn = std::pair<Json, std::vector<Comparison>>;
        run_.sample_service().ask(
            &context_,
            {{"ask", "pairs"},
             {"across", pairing_ == Pairing::WithinGroups ? "group" : "steps"},
             {"seed", seed_},
             {"limit", 50},
             {"wait", true},
             {"without", given_}},
            [run = run_.folder().toStdString()](const Json& reply) {
                Drawn drawn;
                for (const Json& pair : part_at(reply, "pairs")) {
                    drawn.first.push_back(pair.at("key"));
                    drawn.second.push_back(to_comparison(pair.at("a"), run, pair.at("b"), run));
                }
                return drawn;
            },
            [this, take](Drawn drawn) {
                for (const Json& key : drawn.first) given_.push_back(key);
                take(std::move(drawn.second));
            },
            failed);
    }

private:
    QObject context_;
    AttachedRun& run_;
    Pairing pairing_;
    int seed_ = QRandomGenerator::global()->bounded(1 << 30);
    Json given_ = Json::array();
};

class TwoRunPairs : public ComparisonSource {
public:
    TwoRunPairs(AttachedRun& run, const QString& other)
        : other_(run.host(), other),
          services_{&run.sample_service(), &other_},
          folders_{run.folder().toStdString(), other.toStdString()} {}

    void draw(const Taker& take, const OnFailure& failed) override {
        if (listed_ < keys_.size()) return list_prompts(take, failed);
        if (shared_.empty()) return take({});
        Json key = std::move(shared_.back());
        shared_.pop_back();
        ask_latest(0, key, failed, [=, this](const Json& ours) {
            ask_latest(1, key, failed, [=, this](const Json& theirs) {
                if (ours.is_null() || theirs.is_null()) return draw(take, failed);
                take({to_comparison(ours, folders_[0], theirs, folders_[1])});
            });
        });
    }

private:
    void list_prompts(const Taker& take, const OnFailure& failed) {
        constexpr size_t page = 1000;
        const auto keys_in = [](const Json& reply) {
            std::vector<Json> keys;
            for (const Json& prompt : part_at(reply, "prompts")) keys.push_back(prompt.at("prompt_key"));
            return keys;
        };
        const auto go_on = [=, this](const std::vector<Json>& keys) {
            keys_.at(listed_).insert(keys.begin(), keys.end());
            offset_ = keys.size() == page ? offset_ + page : 0;
            if (offset_ == 0 && ++listed_ == keys_.size()) {
                std::set_intersection(keys_[0].begin(), keys_[0].end(), keys_[1].begin(), keys_[1].end(),
                                      std::back_inserter(shared_));
                std::shuffle(shared_.begin(), shared_.end(), *QRandomGenerator::global());
            }
            draw(take, failed);
        };
        services_.at(listed_)->ask(&context_,
                                   {{"ask", "prompts"}, {"offset", offset_}, {"limit", page}, {"wait", true}},
                                   keys_in, go_on, failed);
    }

    // Null for a text from the data.
    void ask_latest(size_t side, const Json& key, const OnFailure& failed,
                    const std::function<void(Json)>& done) {
        services_.at(side)->ask(
            &context_,
            {{"ask", "page"},
             {"filter", {{"split", "eval"}, {"prompt_key", key}}},
             {"sort", "step"},
             {"descending", true},
             {"limit", 1},
             {"cut", 0}},
            [](const Json& reply) {
                return text_at(reply, "rows[0].kind") == "generated" ? part_at(reply, "rows[0]") : Json();
            },
            done, failed);
    }

    SampleService other_;
    QObject context_;
    std::array<SampleService*, 2> services_;
    std::array<std::string, 2> folders_;
    std::array<std::set<Json>, 2> keys_;
    size_t listed_ = 0;  // runs
    size_t offset_ = 0;
    std::vector<Json> shared_;
};

}  // namespace

std::unique_ptr<ComparisonSource> pairs_of_run(AttachedRun& run, Pairing pairing) {
    return std::make_unique<OneRunPairs>(run, pairing);
}

std::unique_ptr<ComparisonSource> pairs_of_two_runs(AttachedRun& run, const QString& other_folder) {
    return std::make_unique<TwoRunPairs>(run, other_folder);
}

}  // namespace reins::app
