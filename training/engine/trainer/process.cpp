#include "engine/trainer/process.h"

#include <ATen/Parallel.h>
#include <ATen/ops/zeros.h>
#include <torch/version.h>

#include <iostream>

#include "engine/backends/cuda/runtime.h"
#include "engine/distributed/groups.h"
#include "engine/trainer/checkpoint_writer.h"
#include "engine/trainer/failure.h"
#include "engine/trainer/heap.h"
#include "engine/trainer/supervisor_link.h"
#include "engine/trainer/trainer.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

Report carry_out(const Order& order, Trainer& trainer, CheckpointWriter& writer) {
    if (order.action == Order::Action::Save) {
        pulse::enter_phase("checkpoint");
        writer.save(order, trainer.checkpoint_contents());
        return {};
    }
    trainer.change_settings(order.changes);
    try {
        return order.action == Order::Action::Train ? trainer.train(order.step)
                                                    : trainer.evaluate(order.step);
    } catch (const RewardBroken& broken) {
        return {.broken_reward = broken.what()};
    }
}

// NCCL takes buffers at the first collective of each kind, and the models must not have taken their room by
// then.
void meet(Collectives& collectives, at::Device device) {
    collectives.all_reduce(at::zeros({1}, device), "the start");
    if (device.is_cpu()) return;
    const at::Tensor all = at::zeros({collectives.ranks(), 1 << 18}, device);
    const at::Tensor own = at::zeros({all.size(1)}, device);
    collectives.start_all_gather(all, own, "the start").wait();
    collectives.start_reduce_scatter(own, all, "the start").wait();
}

void claim_device(const Launch& launch) {
    if (const at::Device device(launch.device); device.is_cuda()) cuda_runtime().select(device);
    at::set_num_threads(launch.threads);
}

void follow_orders(SupervisorLink& link, CheckpointWriter& writer, std::optional<Collectives>& collectives,
                   const std::function<void(Groups&)>& adapt) {
    const Launch& launch = link.launch();
    const Config config = typed_config(launch.config);
    const at::Device device(launch.device);
    Heap heap(config.devices.sharding == Sharding::None && device.is_cpu());
    claim_device(launch);
    if (device.is_cuda()) link.watch_gpu();
    std::cerr << c10::str("Rank ", launch.rank, " of ", launch.ranks, " on ", device,
                          ", CPU threads: ", launch.threads, ", ", config.policy.precision,
                          ", LibTorch " TORCH_VERSION "\n");

    collectives.emplace([&] {
        Groups groups = join_groups(launch);
        if (adapt) adapt(groups);
        return groups;
    });
    meet(*collectives, device);
    Trainer trainer(launch, config, *collectives);
    const Actors& actors = trainer.actors();
    Report loaded{.details = {{"versions",
                               {{"libtorch", TORCH_VERSION},
                                {"nccl", device.is_cuda() ? cuda_runtime().nccl_version() : ""}}},
                              {"kernels", actors.policy.placement.backend().name()},
                              {"weights", actors.weight_figures()}}};
    if (!actors.backend_warning.empty()) loaded.warnings.push_back(actors.backend_warning);
    link.report(loaded);

    for (Order order = link.next_order(); order.action != Order::Action::Exit; order = link.next_order()) {
        const Effort before = pulse::effort();
        Report report = carry_out(order, trainer, writer);
        collectives->check_in("the step's end");
        const Effort after = pulse::effort();
        report.effort = {after.seconds - before.seconds, after.tokens - before.tokens,
                         after.scored - before.scored};
        link.report(report);
        heap.after_order();
    }
}

}  // namespace

void serve_on_device(const Launch& launch, void (*serve)(const Launch&)) {
    try {
        claim_device(launch);
        serve(launch);
    } catch (const std::exception& error) {
        if (!is_out_of_memory(error)) throw;
        throw std::runtime_error(c10::str("It ran out of memory on ", launch.device,
                                          ". Use a device with more memory, or shorter texts.\n",
                                          without_stack(error)));
    }
}

void work_as_rank(const std::function<void(Groups&)>& adapt) {
    SupervisorLink link{Descriptor(kRankChannel)};
    // It outlives a failure: closing it could block, or make the others fail before the cause is told.
    std::optional<Collectives> collectives;
    CheckpointWriter writer(link);
    try {
        follow_orders(link, writer, collectives, adapt);
    } catch (const std::exception& error) {
        // A diagnosis shows the log's end, where a stack would push out the allocator's numbers.
        link.fail(failure_of(error, pulse::read().phase),
                  is_out_of_memory(error) ? without_stack(error) : error.what());
        writer.wait();  // a snapshot of an earlier step is still worth its checkpoint
        std::_Exit(1);
    }
}

}  // namespace reins
