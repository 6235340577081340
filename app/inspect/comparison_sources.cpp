#include "app/inspect/comparison_sources.h"

#include <QRandomGenerator>
#include <algorithm>
#include <array>
#include <set>

#include "app/run/attached_run.h"
#include "app/samples/sample_service.h"

namespace reins::app {
namespace {

class OneRunPairs : public ComparisonSource {
public:
    OneRunPairs(AttachedRun& run, Pairing pairing) : run_(run), pairing_(pairing) {}

    void fetch(const OnPairs& done, const OnFailure& failed) override {
        using Fetched = std::pair<std::vector<std::string>, std::vector<Comparison>>;
        run_.sample_service().query(
            &context_,
            index::PairsRequest{.across = pairing_ == Pairing::WithinGroups ? index::PairsAcross::Group
                                                                            : index::PairsAcross::Steps,
                                .without = seen_keys_,
                                .seed = seed_,
                                .limit = 50},
            [run = run_.folder().toStdString()](const index::PairsReply& reply) {
                Fetched fetched;
                for (const index::ListedPair& pair : reply.pairs) {
                    fetched.first.push_back(pair.key);
                    fetched.second.push_back(to_comparison(pair.a, run, pair.b, run));
                }
                return fetched;
            },
            [this, done](Fetched fetched) {
                seen_keys_.insert(seen_keys_.end(), fetched.first.begin(), fetched.first.end());
                done(std::move(fetched.second));
            },
            failed, {.waits_for_index = true});
    }

private:
    QObject context_;
    AttachedRun& run_;
    Pairing pairing_;
    int seed_ = QRandomGenerator::global()->bounded(1 << 30);
    std::vector<std::string> seen_keys_;
};

class TwoRunPairs : public ComparisonSource {
public:
    TwoRunPairs(AttachedRun& run, const QString& other)
        : other_(run.host(), other),
          services_{&run.sample_service(), &other_},
          folders_{run.folder().toStdString(), other.toStdString()} {}

    void fetch(const OnPairs& done, const OnFailure& failed) override {
        if (runs_listed_ < keys_.size()) return list_prompts(done, failed);
        if (shared_.empty()) return done({});
        const std::string key = std::move(shared_.back());
        shared_.pop_back();
        request_latest(0, key, failed, [=, this](const Json& ours) {
            request_latest(1, key, failed, [=, this](const Json& theirs) {
                if (ours.is_null() || theirs.is_null()) return fetch(done, failed);
                done({to_comparison(ours, folders_[0], theirs, folders_[1])});
            });
        });
    }

private:
    void list_prompts(const OnPairs& done, const OnFailure& failed) {
        constexpr size_t page = 1000;
        const auto keys_in = [](const index::PromptsReply& reply) {
            std::vector<std::string> keys;
            keys.reserve(reply.prompts.size());
            for (const index::ListedPrompt& prompt : reply.prompts) keys.push_back(prompt.key);
            return keys;
        };
        const auto on_page = [=, this](const std::vector<std::string>& keys) {
            keys_.at(runs_listed_).insert(keys.begin(), keys.end());
            offset_ = keys.size() == page ? offset_ + page : 0;
            if (offset_ == 0 && ++runs_listed_ == keys_.size()) {
                std::set_intersection(keys_[0].begin(), keys_[0].end(), keys_[1].begin(), keys_[1].end(),
                                      std::back_inserter(shared_));
                std::shuffle(shared_.begin(), shared_.end(), *QRandomGenerator::global());
            }
            fetch(done, failed);
        };
        services_.at(runs_listed_)
            ->query(&context_, index::PromptsRequest{.offset = static_cast<int64_t>(offset_), .limit = page},
                    keys_in, on_page, failed, {.waits_for_index = true});
    }

    // Delivers null if the response came from the dataset rather than the policy.
    void request_latest(size_t side, const std::string& key, const OnFailure& failed,
                        const std::function<void(Json)>& done) {
        services_.at(side)->query(
            &context_,
            index::PageRequest{.filter = {{"split", "eval"}, {"prompt_key", key}},
                               .sort = "step",
                               .descending = true,
                               .limit = 1,
                               .max_chars = 0},
            [](const index::PageReply& reply) {
                return !reply.rows.empty() && reply.rows.front().get<index::RowFields>().is_generated()
                           ? reply.rows.front()
                           : Json();
            },
            done, failed);
    }

    SampleService other_;
    QObject context_;
    std::array<SampleService*, 2> services_;
    std::array<std::string, 2> folders_;
    std::array<std::set<std::string>, 2> keys_;
    size_t runs_listed_ = 0;  // runs whose prompts have all been listed
    size_t offset_ = 0;
    std::vector<std::string> shared_;
};

}  // namespace

std::unique_ptr<ComparisonSource> pairs_of_run(AttachedRun& run, Pairing pairing) {
    return std::make_unique<OneRunPairs>(run, pairing);
}

std::unique_ptr<ComparisonSource> pairs_of_two_runs(AttachedRun& run, const QString& other_folder) {
    return std::make_unique<TwoRunPairs>(run, other_folder);
}

}  // namespace reins::app
