#include "module/nccl_group.h"

#include <set>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "driver/device.h"
#include "driver/settings.h"
#include "module/tensors.h"

namespace reins::simulator {
namespace {

using WorkPointer = c10::intrusive_ptr<c10d::Work>;

class CollectiveWork : public c10d::Work {
public:
    CollectiveWork(int stream, std::shared_future<void> result, Tensors tensors)
        : stream_(stream), end_{clock_of(stream)}, result_(std::move(result)), held_(std::move(tensors)) {}

    // The real group holds the tensors of work that nobody waits for, until that work is done.
    ~CollectiveWork() override {
        for (const at::Tensor& tensor : held_) record_stream(tensor.storage().data(), stream_);
    }

    // A failed collective also counts as completed.
    bool isCompleted() override {
        const std::lock_guard lock(mutex_);
        try {
            return poll(end_);
        } catch (const c10::DistBackendError&) {
            return true;
        }
    }

    // Only the current stream waits; the host continues.
    bool wait(std::chrono::milliseconds timeout) override {
        refuse_in_capture("a wait for a collective");
        const std::lock_guard lock(mutex_);
        wait_on_stream(current_stream(), end_.clock);
        held_.clear();
        if (timeout != kNoTimeout) simulator::synchronize(end_.clock, "collective");
        if (result_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) result_.get();
        return true;
    }

    void synchronize() override { wait(kNoTimeout); }

private:
    int stream_;
    Event end_;
    std::shared_future<void> result_;
    Tensors held_;
};

class NcclGroup : public c10d::Backend {
public:
    explicit NcclGroup(c10::intrusive_ptr<c10d::Backend> gloo)
        : c10d::Backend(gloo->getRank(), gloo->getSize()), gloo_(std::move(gloo)) {}

    const std::string getBackendName() const override { return "nccl"; }

    WorkPointer allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override {
        TORCH_CHECK(tensors.size() == 1, "Expecting one tensor only but got multiple");
        return enqueue("all_reduce", tensors[0], tensors[0], options.asyncOp,
                       [gloo = gloo_, options](at::Tensor& out, at::Tensor&) {
                           Tensors list = {out};
                           return gloo->allreduce(list, options);
                       });
    }

    WorkPointer _allgather_base(at::Tensor& all, at::Tensor& shard,
                                const c10d::AllgatherOptions& options) override {
        check_shard(shard, all);
        return enqueue("all_gather", all, shard, options.asyncOp,
                       [gloo = gloo_](at::Tensor& out, at::Tensor& in) {
                           at::Tensor bytes = out.view(at::kByte);
                           at::Tensor shard_bytes = in.view(at::kByte).clone();
                           return gloo->_allgather_base(bytes, shard_bytes);
                       });
    }

    WorkPointer _reduce_scatter_base(at::Tensor& shard, at::Tensor& all,
                                     const c10d::ReduceScatterOptions& options) override {
        check_shard(shard, all);
        return enqueue("reduce_scatter", shard, all, options.asyncOp,
                       [gloo = gloo_, options](at::Tensor& out, at::Tensor& in) {
                           return gloo->_reduce_scatter_base(out, in, options);
                       });
    }

    // NCCL flushes its collectives first.
    void shutdown() override {
        if (last_.valid()) last_.wait();
    }

private:
    void check_shard(const at::Tensor& shard, const at::Tensor& all) const {
        TORCH_CHECK(shard.dtype() == all.dtype(), "output tensor must have the same type as input tensor");
        TORCH_CHECK(shard.numel() * getSize() == all.numel(),
                    "The full tensor must be world_size times the size of a shard");
        const auto offset =
            static_cast<const char*>(shard.const_data_ptr()) - static_cast<const char*>(all.const_data_ptr());
        const auto shard_size = static_cast<int64_t>(shard.nbytes());
        if (offset > -shard_size && offset < shard_size * getSize() && offset != shard_size * getRank())
            throw Misuse(
                "an in-place collective needs the rank's shard at its own offset in the full tensor.");
    }

    // NCCL connects each algorithm at its first use, and takes that algorithm's buffers only then.
    void connect(const std::string& kind) {
        if (connected_.contains(kind)) return;
        const int64_t bytes = std::min(int64_t{128} << 20, settings().memory_bytes / 64);
        if (!take_from_driver(bytes)) {
            C10_THROW_ERROR(
                DistBackendError,
                c10::str("NCCL error in: ProcessGroupNCCL.cpp, unhandled cuda error (run with "
                         "NCCL_DEBUG=INFO for details)\nncclUnhandledCudaError: Call to CUDA function "
                         "failed.\nLast error:\nFailed to CUDA calloc ",
                         bytes, " bytes"));
        }
        connected_.insert(kind);
    }

    WorkPointer enqueue(const std::string& kind, const at::Tensor& out, const at::Tensor& in, bool is_async,
                        std::function<WorkPointer(at::Tensor& out, at::Tensor& in)> start) {
        refuse_in_capture("a collective");
        for (const at::Tensor& tensor : {out, in}) {
            require_on_device(tensor, kind);
            TORCH_CHECK(tensor.is_contiguous(), "Tensors must be contiguous");
        }
        connect(kind);
        log_event("collective", kind);
        std::vector<Span> spans;
        add_span(spans, in, false);
        add_span(spans, out, true);
        std::vector<std::shared_ptr<std::byte>> memory(spans.size());
        std::ranges::transform(spans, memory.begin(),
                               [](const Span& span) { return span.allocation->bytes; });

        HostAliases aliases;
        const auto run = [start = std::move(start), memory, host_out = aliases(out), host_in = aliases(in)] {
            const c10::InferenceMode no_autograd;
            at::Tensor flat_out = host_out.view(-1);
            at::Tensor flat_in = host_in.view(-1);
            try {
                start(flat_out, flat_in)->wait();
            } catch (const std::exception& error) {
                C10_THROW_ERROR(DistBackendError, c10::str("NCCL error: ncclRemoteError: ", error.what()));
            }
        };
        wait_on_stream(stream_, clock_of(current_stream()));
        Tick tick;
        std::tie(tick, last_) = begin_in_background(stream_, run);
        const auto work = c10::make_intrusive<CollectiveWork>(stream_, last_, Tensors{out, in});
        note_accesses(spans, tick, kind);
        if (is_async) return work;
        work->wait(kNoTimeout);
        return nullptr;
    }

    c10::intrusive_ptr<c10d::Backend> gloo_;
    int stream_ = private_stream();
    std::set<std::string> connected_;
    std::shared_future<void> last_;
};

}  // namespace

c10::intrusive_ptr<c10d::Backend> make_simulated_nccl_group(const c10::intrusive_ptr<c10d::Store>& store,
                                                            int rank, int ranks,
                                                            std::chrono::milliseconds timeout) {
    const auto options = c10d::ProcessGroupGloo::Options::create(timeout);
    options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForHostname("127.0.0.1"));
    return c10::make_intrusive<NcclGroup>(
        c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, ranks, options));
}

}  // namespace reins::simulator
