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
#include "engine/trainer/replay/replayer.h"
#include "engine/trainer/supervisor_link.h"
#include "engine/trainer/trainer.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

Report execute_command(const RankCommand& command, Trainer& trainer, CheckpointWriter& writer) {
    if (command.action == RankCommand::Action::Save) {
        heartbeat::enter_phase("checkpoint");
        writer.save(command, trainer.checkpoint_contents());
        return {};
    }
    trainer.change_settings(command.changes);
    try {
        return command.action == RankCommand::Action::Train ? trainer.train(command.step)
                                                            : trainer.evaluate(command.step);
    } catch (const RewardBroken& broken) {
        return {.reward_error = broken.what()};
    }
}

// NCCL allocates buffers at the first collective of each kind, so run each once before the models fill the
// memory.
void warm_up_collectives(Collectives& collectives, at::Device device) {
    collectives.all_reduce(at::zeros({1}, device), "startup");
    if (device.is_cpu()) return;
    const at::Tensor all = at::zeros({collectives.ranks(), 1 << 18}, device);
    const at::Tensor local = at::zeros({all.size(1)}, device);
    collectives.start_all_gather(all, local, "startup").wait();
    collectives.start_reduce_scatter(local, all, "startup").wait();
}

void claim_device(const Launch& launch) {
    if (const at::Device device(launch.device); device.is_cuda()) cuda_runtime().select(device);
    at::set_num_threads(launch.threads);
}

void serve_commands(SupervisorLink& link, const RankModels& models, Collectives& collectives, Heap& heap,
                    const std::function<Report(const RankCommand&)>& execute) {
    const at::Device device = models.policy.placement.device;
    Report loaded{.details =
                      LaunchDetails{.libtorch_version = TORCH_VERSION,
                                    .nccl_version = device.is_cuda() ? cuda_runtime().nccl_version() : "",
                                    .kernels = models.policy.placement.backend().name(),
                                    .weights = models.weight_stats()}};
    if (!models.backend_warning.empty()) loaded.warnings.push_back(models.backend_warning);
    link.report(loaded);

    for (RankCommand command = link.next_command(); command.action != RankCommand::Action::Exit;
         command = link.next_command()) {
        const StepWork before = heartbeat::work();
        Report report = execute(command);
        collectives.barrier("the step's end");
        const StepWork after = heartbeat::work();
        report.work = {after.seconds - before.seconds, after.tokens - before.tokens,
                       after.scored - before.scored};
        link.report(std::move(report));
        heap.after_command();
    }
}

void run_command_loop(SupervisorLink& link, CheckpointWriter& writer, std::optional<Collectives>& collectives,
                      const std::function<void(ProcessGroups&)>& adapt) {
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
        ProcessGroups groups = init_process_groups(launch);
        if (adapt) adapt(groups);
        return groups;
    });
    warm_up_collectives(*collectives, device);
    if (launch.replays) {
        Replayer replayer(launch, config, *collectives);
        return serve_commands(link, replayer.models(), *collectives, heap, [&](const RankCommand& command) {
            return replayer.replay(command.step, command.replay.get<ReplayStep>());
        });
    }
    Trainer trainer(launch, config, *collectives);
    serve_commands(link, trainer.models(), *collectives, heap,
                   [&](const RankCommand& command) { return execute_command(command, trainer, writer); });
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

void run_rank_process(const std::function<void(ProcessGroups&)>& adapt) {
    SupervisorLink link{Descriptor(kRankChannel)};
    // Declared outside the try block: destroying it could block, or make other ranks fail before the cause is
    // reported.
    std::optional<Collectives> collectives;
    CheckpointWriter writer(link);
    try {
        run_command_loop(link, writer, collectives, adapt);
    } catch (const std::exception& error) {
        // A diagnosis shows the end of the log, where a stack trace would push out the allocator's numbers.
        link.fail(failure_of(error, heartbeat::read().phase),
                  is_out_of_memory(error) ? without_stack(error) : error.what());
        writer.wait();  // finish the checkpoint of an earlier step
        std::_Exit(1);
    }
}

}  // namespace reins
