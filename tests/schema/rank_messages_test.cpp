// A rank's messages as binary frames.
#include <cmath>
#include <stdexcept>

#include "schema/messages/rank_messages.h"
#include "tests/suite.h"

using namespace reins;

class RankMessagesTest : public QObject {
    Q_OBJECT

    template <typename Message>
    static Message received(const Message& sent) {
        return std::get<Message>(decode_rank_message(encode_rank_message(sent)));
    }

    static Report full_report() {
        Report report{
            .samples = {{"{}\n", {{.group = 3, .rewards = {{"a", 0.5}, {"b", std::nullopt}}}}}},
            .warnings = {"one", ""},
            .details = LaunchDetails{.kernels = "avx2", .weights = {.trained_parameters = 1LL << 40}},
            .work = {.tokens = 9}};
        report.metrics.set("z", NAN);
        report.metrics.set_count("m", 2);
        report.metrics.set("a", -INFINITY);
        return report;
    }

private slots:
    void a_report_keeps_its_metrics_order_types_and_non_finite_values() {
        const Report report = received(full_report());
        QVERIFY(metrics_line(report.metrics) == "{\"z\":\"nan\",\"m\":2,\"a\":\"-inf\"}\n");
        QVERIFY(report.samples.at(0).lines == "{}\n");
        QVERIFY(report.samples.at(0).summaries.at(0).rewards ==
                full_report().samples[0].summaries[0].rewards);
        QVERIFY(report.warnings == full_report().warnings);
        QCOMPARE(report.details.value().weights.trained_parameters, int64_t{1} << 40);
        QCOMPARE(report.work.tokens, int64_t{9});
    }

    void the_other_messages_arrive_unchanged() {
        const Heartbeat heartbeat{
            .phase = "", .gpu = GpuHealth{.watts = 300}, .timeline = {{"load", 1, 2, 3}}};
        QVERIFY(received(heartbeat) == heartbeat);
        const CheckpointShard shard{.shapes = {{"w", {2, 3}}}, .state = {{"updates", 4}, {"kl_coef", 0.1}}};
        QVERIFY(received(shard).shapes == shard.shapes);
        QVERIFY(received(shard).state.dump() == shard.state.dump());
        QVERIFY(received(RankFailure{RankFailure::Kind::PeerLost}).kind == RankFailure::Kind::PeerLost);
        QVERIFY(
            std::holds_alternative<SaveProgress>(decode_rank_message(encode_rank_message(SaveProgress{}))));
    }

    void a_frame_of_the_wrong_length_or_type_is_rejected() {
        const std::string frame = encode_rank_message(full_report());
        for (size_t size = 0; size < frame.size(); ++size)
            QVERIFY_THROWS_EXCEPTION(std::runtime_error, decode_rank_message(frame.substr(0, size)));
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, decode_rank_message(frame + "x"));
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, decode_rank_message("x" + frame.substr(1)));
    }

    void samples_are_merged_by_batch_and_then_by_rank() {
        const std::vector<Report> reports = {Report{.samples = {SampleBatch{"a"}, SampleBatch{"c"}}},
                                             Report{.samples = {SampleBatch{"b"}, SampleBatch{"d"}}}};
        QVERIFY(merged_samples(reports).lines == "abcd");
    }
};

REINS_TEST_SUITE(RankMessagesTest)
#include "rank_messages_test.moc"
