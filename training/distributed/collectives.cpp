#include "distributed/collectives.h"

#include <ATen/ATen.h>

#include <cstring>
#include <thread>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "contract/pulse.h"
#include "distributed/accelerator.h"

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
    } catch (const c10::Error& error) {
        throw PeerLost(error.what_without_backtrace());
    } catch (const std::exception& error) {
        throw PeerLost(error.what());
    }
}

Group make_gloo_group(const c10::intrusive_ptr<c10d::Store>& store, int rank, int ranks,
                      std::chrono::milliseconds timeout) {
    const auto options = c10d::ProcessGroupGloo::Options::create(timeout);
    options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForHostname("127.0.0.1"));
    return c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, ranks, options);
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

struct Collectives::Groups {
    Group control;  // always Gloo
    Group data;
};

Collectives::Collectives(const fs::path& rendezvous, int rank, int ranks, at::Device device,
                         std::chrono::seconds timeout)
    : rank_(rank), ranks_(ranks), groups_(std::make_unique<Groups>()) {
    pulse::enter_collective("the first meeting of the ranks");
    pulse::collective_enqueued();
    with_peers([&] {
        // TCPStore would listen on every interface.
        const auto store = c10::make_intrusive<c10d::FileStore>(rendezvous.string(), ranks);
        store->setTimeout(timeout);
        const auto part = [&](const char* name) {
            return c10::make_intrusive<c10d::PrefixStore>(name, store);
        };
        groups_->control = make_gloo_group(part("control"), rank, ranks, timeout);
        groups_->data =
            (device.is_cuda() ? make_nccl_group : make_gloo_group)(part("data"), rank, ranks, timeout);
    });
    pulse::collective_completed();
}

Collectives::~Collectives() {
    groups_->data->shutdown();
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
    std::string calls;
    for (const Signature& theirs : all) {
        calls += c10::str(extras.empty() ? "" : "; ", "rank ", extras.size(), " is in ", theirs.call.data());
        extras.push_back(theirs.extra);
    }
    if (std::ranges::any_of(all, [&](const Signature& theirs) { return theirs.call != mine.call; })) {
        throw std::runtime_error("The ranks entered different collectives: " + calls + ".");
    }
    return extras;
}

struct Collectives::Pending::Work {
    c10::intrusive_ptr<c10d::Work> work;
    std::string description;
    bool on_gpu = false;
};

void Collectives::Pending::wait() const {
    pulse::enter_collective(work_->description);
    with_peers([&] {
        work_->work->wait();
        // NCCL's wait() only orders the stream.
        while (work_->on_gpu && !work_->work->isCompleted()) std::this_thread::yield();
    });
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
        Pending::Work{with_peers(enqueue), c10::str("#", sequence_, " ", call), tensor.is_cuda()});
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

at::Tensor Collectives::gather_pieces(at::Tensor own, const std::string& site) {
    at::Tensor all = own.new_empty({ranks_ * own.numel()});
    start("all_gather", own, site, [&] { return groups_->data->_allgather_base(all, own); }).wait();
    return all.view({ranks_, -1});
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
