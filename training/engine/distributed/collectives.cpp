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
auto translate_peer_errors(Communicate communicate) {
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

// Gathers `size` bytes from each rank into [ranks, size], padding shorter input.
at::Tensor gather_padded(const Group& group, const void* bytes, size_t length, int64_t size) {
    std::vector<at::Tensor> input = {at::zeros({size}, at::kByte)};
    std::memcpy(input[0].data_ptr(), bytes, length);
    at::Tensor gathered = at::empty({group->getSize(), size}, at::kByte);
    std::vector<std::vector<at::Tensor>> output = {gathered.unbind()};
    translate_peer_errors([&] { group->allgather(output, input)->wait(); });
    return gathered;
}

}  // namespace

Collectives::Collectives(const std::function<ProcessGroups()>& join) {
    heartbeat::enter_collective("the rendezvous of the ranks");
    heartbeat::collective_enqueued();
    groups_ = std::make_unique<ProcessGroups>(translate_peer_errors(join));
    rank_ = groups_->control->getRank();
    ranks_ = groups_->control->getSize();
    heartbeat::collective_completed();
}

Collectives::~Collectives() {
    groups_->data->shutdown();
}

// An item goes to the rank whose part of the total cost contains the item's midpoint.
IndexRange Collectives::balanced_slice(const std::vector<int64_t>& costs) const {
    const int64_t total = c10::sum_integers(costs);
    IndexRange slice;
    int64_t before = 0;
    for (const int64_t cost : costs) {
        const int64_t owner = (2 * before + cost) * ranks_ / (2 * total);
        slice.begin += owner < rank_ ? 1 : 0;
        slice.end += owner <= rank_ ? 1 : 0;
        before += cost;
    }
    return slice;
}

// With mismatched calls, Gloo hangs or returns wrong sums, so the ranks compare their calls first.
std::vector<int64_t> Collectives::check_same_call(const std::string& call, int64_t extra) {
    const std::string numbered = c10::str("#", ++sequence_, " ", call);
    heartbeat::enter_collective(numbered);
    Signature local{extra};
    numbered.copy(local.call.data(), local.call.size() - 1);
    std::vector<Signature> all(ranks_);
    const at::Tensor gathered = gather_padded(groups_->control, &local, sizeof local, sizeof local);
    std::memcpy(all.data(), gathered.const_data_ptr(), gathered.nbytes());

    std::vector<int64_t> extras;
    std::vector<std::string> calls;
    for (const Signature& signature : all) {
        calls.emplace_back(signature.call.data());
        extras.push_back(signature.extra);
    }
    if (std::ranges::count(calls, calls.front()) != ranks_) throw CollectiveMismatch(calls);
    return extras;
}

void Collectives::barrier(const std::string& site) {
    check_same_call("barrier at " + site, 0);
    heartbeat::collective_enqueued();
    heartbeat::collective_completed();
}

struct Collectives::Pending::Work {
    c10::intrusive_ptr<c10d::Work> work;
    std::string description;
    at::Device device;
    bool returns_at_enqueue = false;
};

void Collectives::Pending::wait() const {
    // Wait for this rank's own kernels first, so that their time does not count as waiting for other ranks.
    if (work_->device.is_cuda()) {
        const c10::impl::VirtualGuardImpl gpu(c10::kCUDA);
        gpu.synchronizeStream(gpu.getStream(work_->device));
    }
    heartbeat::enter_collective(work_->description);
    translate_peer_errors([&] {
        work_->work->wait();
        if (!work_->returns_at_enqueue) return;
        while (!work_->work->isCompleted()) std::this_thread::yield();
        // A failed collective also counts as completed, and only this second wait() throws its error.
        work_->work->wait();
    });
    heartbeat::collective_completed();
}

void Collectives::Pending::wait_on_device() const {
    if (!work_->device.is_cuda()) return wait();
    translate_peer_errors([&] { work_->work->wait(); });
    heartbeat::collective_completed();
}

template <typename Enqueue>
Collectives::Pending Collectives::start(const char* operation, const at::Tensor& tensor,
                                        const std::string& site, Enqueue enqueue) {
    const std::string call =
        c10::str(operation, " of ", tensor.numel(), " ", tensor.scalar_type(), " at ", site);
    check_same_call(call, 0);
    Pending pending;
    pending.work_ = std::make_shared<Pending::Work>(
        Pending::Work{translate_peer_errors(enqueue), c10::str("#", sequence_, " ", call), tensor.device(),
                      groups_->returns_at_enqueue});
    heartbeat::collective_enqueued();
    heartbeat::leave_collective();
    return pending;
}

Collectives::Pending Collectives::start_all_reduce(const at::Tensor& tensor, const std::string& site) {
    std::vector<at::Tensor> tensors = {tensor};
    return start("all_reduce", tensor, site, [&] { return groups_->data->allreduce(tensors); });
}

Collectives::Pending Collectives::start_reduce_scatter(at::Tensor local, const at::Tensor& shards,
                                                       const std::string& site) {
    at::Tensor flat = shards.view(-1);
    return start("reduce_scatter", flat, site,
                 [&] { return groups_->data->_reduce_scatter_base(local, flat); });
}

Collectives::Pending Collectives::start_all_gather(const at::Tensor& all, at::Tensor local,
                                                   const std::string& site) {
    at::Tensor flat = all.view(-1);
    return start("all_gather", local, site, [&] { return groups_->data->_allgather_base(flat, local); });
}

std::vector<std::string> Collectives::all_gather(const std::string& bytes, const std::string& site) {
    const std::vector<int64_t> lengths = check_same_call("all_gather at " + site, std::ssize(bytes));
    heartbeat::collective_enqueued();
    const at::Tensor gathered = gather_padded(groups_->control, bytes.data(), bytes.size(),
                                              std::max<int64_t>(1, std::ranges::max(lengths)));
    heartbeat::collective_completed();
    std::vector<std::string> all;
    all.reserve(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) {
        all.emplace_back(static_cast<const char*>(gathered[rank].const_data_ptr()), lengths[rank]);
    }
    return all;
}

}  // namespace reins
