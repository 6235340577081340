// reins-rank with collectives that behave as NCCL's do: they return at once, run later and in order, and
// waiting for one does not block. It lets a CPU show that nothing depends on Gloo's blocking.
#include <future>
#include <thread>

#include "engine/distributed/groups.h"
#include "engine/trainer/process.h"

namespace {

using WorkPointer = c10::intrusive_ptr<c10d::Work>;

class EnqueuedWork : public c10d::Work {
public:
    explicit EnqueuedWork(std::shared_future<void> result) : result_(std::move(result)) {}

    bool isCompleted() override {
        return result_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }
    bool wait(std::chrono::milliseconds /*timeout*/) override {
        if (isCompleted()) result_.get();
        return true;
    }

private:
    std::shared_future<void> result_;
};

class EnqueuingGroup : public c10d::Backend {
public:
    explicit EnqueuingGroup(c10::intrusive_ptr<c10d::Backend> gloo)
        : c10d::Backend(gloo->getRank(), gloo->getSize()), gloo_(std::move(gloo)) {}

    WorkPointer allreduce(std::vector<at::Tensor>& tensors,
                          const c10d::AllreduceOptions& /*options*/) override {
        return enqueue([this, tensors]() mutable { return gloo_->allreduce(tensors); });
    }
    WorkPointer _allgather_base(at::Tensor& all, at::Tensor& own,
                                const c10d::AllgatherOptions& /*options*/) override {
        return enqueue([this, all, own]() mutable { return gloo_->_allgather_base(all, own); });
    }
    WorkPointer _reduce_scatter_base(at::Tensor& own, at::Tensor& all,
                                     const c10d::ReduceScatterOptions& /*options*/) override {
        return enqueue([this, all, own]() mutable { return gloo_->_reduce_scatter_base(own, all); });
    }

private:
    WorkPointer enqueue(const std::function<WorkPointer()>& start) {
        last_ = std::async(std::launch::async, [earlier = last_, start]() mutable {
            if (earlier.valid()) std::exchange(earlier, {}).get();
            // Late enough that whoever reads the result without waiting gets a wrong one.
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
            start()->wait();
        });
        return c10::make_intrusive<EnqueuedWork>(last_);
    }

    c10::intrusive_ptr<c10d::Backend> gloo_;
    std::shared_future<void> last_;
};

}  // namespace

int main() {
    reins::run_rank_process([](reins::ProcessGroups& groups) {
        groups.data = c10::make_intrusive<EnqueuingGroup>(groups.data);
        groups.returns_at_enqueue = true;
    });
}
