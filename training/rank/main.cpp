// reins-rank: one training process, or a server of log-probabilities or rewards. `reins` starts it.
#include <ATen/Parallel.h>
#include <malloc.h>
#include <torch/version.h>

#include <iostream>

#include "contract/problem.h"
#include "contract/pulse.h"
#include "rank/serve.h"
#include "rank/supervisor_link.h"
#include "rank/trainer.h"

namespace reins {
namespace {

void claim_device(const Launch& launch) {
    at::set_num_threads(launch.threads);
    if (const at::Device device(launch.device); device.is_cuda()) select_gpu(device);
}

void tune_allocator(Sharding sharding) {
    if (sharding == Sharding::None) {
        // Each update allocates the same large tensors. Keeping freed pages saves faulting them in again.
        mallopt(M_MMAP_MAX, 0);
        mallopt(M_TRIM_THRESHOLD, INT32_MAX);
    } else {
        // Who shards is short of memory, and gathered tensors would leave the heap full of holes.
        mallopt(M_MMAP_THRESHOLD, 1 << 20);
    }
}

void follow_orders(SupervisorLink& link, std::optional<Collectives>& collectives) {
    const Launch& launch = link.launch();
    const Config config = typed_config(launch.config);
    const at::Device device(launch.device);
    tune_allocator(config.devices.sharding);
    claim_device(launch);
    if (device.is_cuda()) link.watch_gpu(device);
    std::cerr << c10::str("Rank ", launch.rank, " of ", launch.ranks, " on ", device,
                          ", CPU threads: ", launch.threads, ", ", config.policy.precision,
                          ", LibTorch " TORCH_VERSION "\n");

    // The supervisor judges hangs. A healthy wait for a slower rank can be long, and must not time out.
    collectives.emplace(launch.rendezvous, launch.rank, launch.ranks, device, std::chrono::days(14));
    Trainer trainer(launch, config, *collectives);
    link.report({.details = {{"versions", {{"libtorch", TORCH_VERSION}, {"nccl", nccl_version()}}},
                             {"weights", trainer.actors().weight_figures()}}});

    for (Order order = link.next_order(); order.action != Order::Action::Exit; order = link.next_order()) {
        try {
            if (order.action == Order::Action::Train) link.report(trainer.train(order.step));
            if (order.action == Order::Action::Evaluate) link.report(trainer.evaluate(order.step));
        } catch (const RewardBroken& broken) {
            link.report({.broken_reward = broken.what()});
        }
        if (order.action == Order::Action::Save) link.report(trainer.save(order.folder));
        // Without this, the holes that the heap keeps would add up from step to step.
        malloc_trim(0);
    }
}

RankFailure failure_of(const std::exception& error) {
    RankFailure failure{.phase = pulse::read().phase, .text = error.what()};
    if (const auto* torch_error = dynamic_cast<const c10::Error*>(&error))
        failure.text = torch_error->what_without_backtrace();
    if (dynamic_cast<const InputError*>(&error) != nullptr && failure.phase == "load")
        failure.kind = RankFailure::Kind::Refused;
    if (dynamic_cast<const PeerLost*>(&error) != nullptr) failure.kind = RankFailure::Kind::PeerLost;
    if (dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
        dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
        failure.text.find("can't allocate memory") != std::string::npos) {
        failure.text = failure.phase == "load"
                           ? "It ran out of memory. Set devices.sharding to full, or policy.lora and "
                             "policy.quantization."
                           : "It ran out of memory. Lower batch.micro, or set policy.gradient_checkpointing.";
    }
    return failure;
}

int train() {
    SupervisorLink link{Descriptor(kRankChannel)};
    // It outlives a failure: closing it could block, or make the others fail before the cause is told.
    std::optional<Collectives> collectives;
    try {
        follow_orders(link, collectives);
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        link.fail(failure_of(error));
        std::_Exit(1);
    }
    return 0;
}

int serve(std::string_view what, const Launch& launch) {
    claim_device(launch);
    (what == "logprobs" ? serve_logprobs : serve_scores)(launch);
    return 0;
}

}  // namespace
}  // namespace reins

int main(int argc, char** argv) {
    using namespace reins;
    const std::vector<std::string_view> arguments(argv + 1, argv + argc);
    return exit_status_of([&] {
        if (arguments.size() == 1 && arguments[0] == "train") return train();
        if (arguments.size() == 2 && (arguments[0] == "logprobs" || arguments[0] == "score")) {
            return serve(arguments[0], Json::parse(arguments[1]).get<Launch>());
        }
        throw InputError("", "reins-rank is started by `reins`.", "See `reins --help`.");
    });
}
