#include "engine/distributed/collectives.h"

#include <ATen/ATen.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <cstring>
#include <thread>

#include "engine/distributed/groups.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

using Group = c10::intrusive_ptr<c10d::Backend>;

struct Signature {
    int64_t extra = 0;
    std::array<char, 120> call{};
};

template <typename Communicate>
auto with_peers(Communicate communicate) {
    try {
        return communicate();
    } catch (const c10::OutOfMemoryError&) {
        throw;
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const c10::Error& error) {
        throw PeerLost(error.what_without_backtrace());
    } catch (const std::exception& error) {
        throw PeerLost(error.what());
    }
}

// `size` bytes from each rank: [ranks, size]. Shorter input is padded.
at::Tensor gather_padded(const Group& group, const void* bytes, size_t length, int64_t size) {
    std::vector<at::Tensor> input = {at::zeros({size}, at::kByte)};
    std::memcpy(input[0].data_ptr(), bytes, length);
    at::Tensor gathered = at::empty({group->getSize(), size}, at::kByte);
    std::vector<std::vector<at::Tensor>> output = {gathered.unbind()};
    with_peers([&] { group->allgather(output, input)->wait(); });
    return gathered;
}

}  // namespace

Collectives::Collectives(const std::function<Groups()>& join) {
    pulse::enter_collective("the first meeting of the ranks");
    pulse::collective_enqueued();
    groups_ = std::make_unique<Groups>(with_peers(join));
    rank_ = groups_->control->getRank();
    ranks_ = groups_->control->getSize();
    pulse::collective_completed();
}

Collectives::~Collectives() {
    groups_->data->shutdown();
}

// An item goes to the rank in whose part of the whole cost its middle lies.
Share Collectives::balanced_share(const std::vector<int64_t>& costs) const {
    const int64_t total = c10::sum_integers(costs);
    Share share;
    int64_t before = 0;
    for (const int64_t cost : costs) {
        const int64_t owner = (2 * before + cost) * ranks_ / (2 * total);
        share.begin += owner < rank_ ? 1 : 0;
        share.end += owner <= rank_ ? 1 : 0;
        before += cost;
    }
    return share;
}

// Gloo answers a mismatch with a hang or with wrong sums, so the ranks compare first.
std::vector<int64_t> Collectives::agree(const std::string& call, int64_t extra) {
    const std::string numbered = c10::str("#", ++sequence_, " ", call);
    pulse::enter_collective(numbered);
    Signature mine{extra};
    numbered.copy(mine.call.data(), mine.call.size() - 1);
    std::vector<Signature> all(ranks_);
    const at::Tensor gathered = gather_padded(groups_->control, &mine, sizeof mine, sizeof mine);
    std::memcpy(all.data(), gathered.const_data_ptr(), gathered.nbytes());

    std::vector<int64_t> extras;
    std::vector<std::string> calls;
    for (const Signature& theirs : all) {
        calls.emplace_back(theirs.call.data());
        extras.push_back(theirs.extra);
    }
    if (std::ranges::count(calls, calls.front()) != ranks_) throw Mismatch(calls);
    return extras;
}

void Collectives::check_in(const std::string& site) {
    agree("barrier at " + site, 0);
    pulse::collective_enqueued();
    pulse::collective_completed();
}

struct Collectives::Pending::Work {
    c10::intrusive_ptr<c10d::Work> work;
    std::string description;
    at::Device device;
    bool returns_at_enqueue = false;
};

void Collectives::Pending::wait() const {
    // Its own kernels are this rank's work, and no wait for others.
    if (work_->device.is_cuda()) {
        const c10::impl::VirtualGuardImpl gpu(c10::kCUDA);
        gpu.synchronizeStream(gpu.getStream(work_->device));
    }
    pulse::enter_collective(work_->description);
    with_peers([&] {
        work_->work->wait();
        if (!work_->returns_at_enqueue) return;
        while (!work_->work->isCompleted()) std::this_thread::yield();
        // A collective that failed is completed too, and says so only now.
        work_->work->wait();
    });
    pulse::collective_completed();
}

void Collectives::Pending::await_on_device() const {
    if (!work_->device.is_cuda()) return wait();
    with_peers([&] { work_->work->wait(); });
    pulse::collective_completed();
}

template <typename Enqueue>
Collectives::Pending Collectives::start(const char* operation, const at::Tensor& tensor,
                                        const std::string& site, Enqueue enqueue) {
    const std::string call =
        c10::str(operation, " of ", tensor.numel(), " ", tensor.scalar_type(), " at ", site);
    agree(call, 0);
    Pending pending;
    pending.work_ = std::make_shared<Pending::Work>(
        Pending::Work{with_peers(enqueue), c10::str("#", sequence_, " ", call), tensor.device(),
                      groups_->returns_at_enqueue});
    pulse::collective_enqueued();
    pulse::leave_collective();
    return pending;
}

Collectives::Pending Collectives::start_all_reduce(const at::Tensor& tensor, const std::string& site) {
    std::vector<at::Tensor> tensors = {tensor};
    return start("all_reduce", tensor, site, [&] { return groups_->data->allreduce(tensors); });
}

Collectives::Pending Collectives::start_reduce_scatter(at::Tensor own, const at::Tensor& pieces,
                                                       const std::string& site) {
    at::Tensor flat = pieces.view(-1);
    return start("reduce_scatter", flat, site,
                 [&] { return groups_->data->_reduce_scatter_base(own, flat); });
}

Collectives::Pending Collectives::start_all_gather(const at::Tensor& all, at::Tensor own,
                                                   const std::string& site) {
    at::Tensor flat = all.view(-1);
    return start("all_gather", own, site, [&] { return groups_->data->_allgather_base(flat, own); });
}

std::vector<std::string> Collectives::all_gather(const std::string& bytes, const std::string& site) {
    const std::vector<int64_t> lengths = agree("all_gather at " + site, std::ssize(bytes));
    pulse::collective_enqueued();
    const at::Tensor gathered = gather_padded(groups_->control, bytes.data(), bytes.size(),
                                              std::max<int64_t>(1, std::ranges::max(lengths)));
    pulse::collective_completed();
    std::vector<std::string> all;
    all.reserve(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) {
        all.emplace_back(static_cast<const char*>(gathered[rank].const_data_ptr()), lengths[rank]);
    }
    return all;
}

}  // namespace reins
