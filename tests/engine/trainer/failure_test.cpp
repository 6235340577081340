// Whether a rank blames itself or a peer for an exception.
#include <c10/util/Exception.h>

#include "engine/trainer/failure.h"
#include "tests/suite.h"

using namespace reins;

class FailureTest : public QObject {
    Q_OBJECT

    template <typename Error>
    static RankFailure failure_for(const std::string& text) {
        return failure_of(Error({__func__, __FILE__, __LINE__}, text), "generate");
    }

private Q_SLOTS:
    void an_nccl_error_is_blamed_on_a_lost_peer() {
        const RankFailure failure = failure_for<c10::DistBackendError>("NCCL error: ncclRemoteError");
        QVERIFY(failure.kind == RankFailure::Kind::PeerLost && failure.text == "NCCL error: ncclRemoteError");
        QVERIFY(failure_for<c10::DistNetworkError>("Connection reset by peer").kind ==
                RankFailure::Kind::PeerLost);
    }

    void nccl_running_out_of_memory_and_other_errors_are_the_ranks_own() {
        const RankFailure failure =
            failure_for<c10::DistBackendError>("NCCL error: Failed to CUDA calloc 64 bytes");
        QVERIFY(failure.kind == RankFailure::Kind::Own &&
                failure.text.starts_with("It ran out of memory in NCCL."));
        QVERIFY(failure_for<c10::Error>("CUDA error: an illegal memory access").kind ==
                RankFailure::Kind::Own);
    }
};

REINS_TEST_SUITE(FailureTest)
#include "failure_test.moc"
