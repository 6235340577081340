// Checked collectives on three ranks.
#include <QTemporaryDir>
#include <functional>
#include <future>
#include <memory>

#include "engine/distributed/collectives.h"
#include "engine/distributed/groups.h"
#include "tests/suite.h"

using namespace reins;

class CollectivesTest : public QObject {
    Q_OBJECT

    // Runs `work` on each of three ranks, in threads, and returns what each returns or throws.
    static std::vector<std::string> on_three_ranks(const std::function<std::string(Collectives&)>& work) {
        const QTemporaryDir folder;
        std::vector<std::unique_ptr<Collectives>> groups(3);
        std::vector<std::future<std::string>> futures(3);
        for (int rank = 0; rank < 3; ++rank) {
            futures[rank] = std::async(std::launch::async, [&, rank]() -> std::string {
                groups[rank] = std::make_unique<Collectives>([&] {
                    return init_process_groups(
                        {.rendezvous = folder.filePath("store").toStdString(), .rank = rank, .ranks = 3});
                });
                try {
                    return work(*groups[rank]);
                } catch (const std::runtime_error& error) {
                    return error.what();
                }
            });
        }
        return {futures[0].get(), futures[1].get(), futures[2].get()};
    }

private Q_SLOTS:
    void ranks_are_balanced_by_tokens_and_not_by_samples() {
        const auto slices = on_three_ranks([](Collectives& collectives) {
            const IndexRange slice = collectives.balanced_slice({90, 40, 50, 30, 30, 20, 10});
            return c10::str(slice.begin, "-", slice.end);
        });
        QVERIFY((slices == std::vector<std::string>{"0-1", "1-3", "3-7"}));
    }

    void collectives_sum_and_gather_uneven_bytes() {
        const auto results = on_three_ranks([](Collectives& collectives) {
            const at::Tensor sum = at::full({2}, collectives.rank() + 1, at::kFloat);
            collectives.all_reduce(sum, "here");
            return c10::str(
                sum[1].item<float>(), ": ",
                c10::Join("|", collectives.all_gather(std::string(collectives.rank(), 'x'), "there")));
        });
        for (const std::string& result : results) QCOMPARE(result, "6: |x|xx");
    }

    void ranks_in_different_collectives_all_report_it_instead_of_hanging() {
        const auto results = on_three_ranks([](Collectives& collectives) {
            collectives.all_reduce(at::ones({collectives.rank() == 1 ? 5 : 4}), "gradients");
            return "it was reduced";
        });
        for (const std::string& result : results) {
            QVERIFY2(result.find("ranks 0, 2 are in #1 all_reduce of 4 Float at gradients; rank 1 is in #1 "
                                 "all_reduce of 5") != std::string::npos,
                     result.c_str());
        }
    }
};

REINS_TEST_SUITE(CollectivesTest)
#include "collectives_test.moc"
