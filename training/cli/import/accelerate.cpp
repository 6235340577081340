// Accelerate's and DeepSpeed's files: processes, GPUs, sharding and precision.
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/json/document_file.h"
#include "cli/import/trainers.h"

namespace reins {
namespace {

constexpr const char* kNoOffload =
    "Weights and optimizer state stay on the GPU. devices.offload moves only the frozen models, and "
    "devices.sharding divides the rest.";

// The first of the keys that has a value. DeepSpeed's "auto" leaves the choice to the trainer.
std::string first_given(Translation& to, std::initializer_list<const char*> keys) {
    std::string first;
    for (const char* key : keys) {
        const Json value = to.take(key);
        if (value.is_null() || value == "auto" || value == "none") continue;
        if (first.empty()) first = key;
        if (value != to.take(first)) to.note(key, fmt::format("Not carried over: {} says otherwise.", first));
    }
    return first;
}

void shard_as_zero(Translation& to, const std::string& key, int64_t stage) {
    if (stage > 3) to.refuse(key, fmt::format("There is no ZeRO stage {}.", stage), "Give 0, 1, 2 or 3.");
    to.set("devices.sharding", stage == 0 ? "none" : stage < 3 ? "optimizer" : "full");
    if (stage == 2) {
        to.note(
            key,
            "ZeRO-2 became devices.sharding optimizer, which leaves the gradients whole. The result is the "
            "same; if memory runs short, set it to full.");
    }
}

void import_deepspeed(Translation& to) {
    const std::string stage = first_given(
        to, {"deepspeed.zero_optimization.stage", "accelerate.deepspeed_config.zero_stage", "zero_stage"});
    if (!stage.empty()) {
        shard_as_zero(to, stage, to.count(stage, 0, 0));
    } else if (!to.has("deepspeed") && to.text("accelerate.distributed_type") == "DEEPSPEED" &&
               !to.has("accelerate.deepspeed_config.deepspeed_config_file")) {
        shard_as_zero(to, "accelerate.distributed_type", 2);
    }
    to.take("accelerate.deepspeed_config.deepspeed_config_file");
    to.lack({{"accelerate.deepspeed_config.offload_optimizer_device", "none", kNoOffload},
             {"accelerate.deepspeed_config.offload_param_device", "none", kNoOffload},
             {"deepspeed.zero_optimization.offload_optimizer.device", "none", kNoOffload},
             {"deepspeed.zero_optimization.offload_param.device", "none", kNoOffload},
             {"deepspeed.train_micro_batch_size_per_gpu", "auto", "The trainer's batch sizes count."},
             {"deepspeed.train_batch_size", "auto", "The trainer's batch sizes count."},
             {"deepspeed.optimizer", nullptr, "The trainer's optimizer settings count."},
             {"deepspeed.scheduler", nullptr, "The trainer's schedule counts."}});
    to.drop({"accelerate.deepspeed_config.*", "deepspeed.zero_optimization.*", "deepspeed.fp16.*",
             "deepspeed.bf16.*", "deepspeed.steps_per_print", "deepspeed.wall_clock_breakdown",
             "deepspeed.zero_allow_untested_optimizer"});
}

void import_fsdp(Translation& to) {
    static const std::map<std::string, int> stages = {{"full_shard", 3},
                                                      {"1", 3},
                                                      {"true", 3},
                                                      {"shard_grad_op", 2},
                                                      {"2", 2},
                                                      {"false", 2},
                                                      {"3", 0},
                                                      {"no_shard", 0},
                                                      {"hybrid_shard", 3},
                                                      {"4", 3},
                                                      {"hybrid_shard_zero2", 2},
                                                      {"5", 2}};
    const std::string section = "accelerate.fsdp_config.";
    to.drop({section + "*", "fsdp_config"});
    // TrainingArguments has its options in one text or list, and false for none.
    const Json own = to.take("fsdp");
    const bool is_own = !own.empty() && own != false && own != Json("");
    if (!is_own && to.text("accelerate.distributed_type") != "FSDP") return;

    std::string key = section + "fsdp_sharding_strategy";
    if (!to.has(key)) key = section + "fsdp_reshard_after_forward";
    if (is_own) key = "fsdp";
    std::string words = to.has(key) ? to.take(key).dump() : "full_shard";
    std::ranges::transform(words, words.begin(), [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' ? static_cast<char>(std::tolower(c)) : ' ';
    });
    std::istringstream in(words);
    std::string word;
    while (in >> word && !stages.contains(word)) {
    }
    if (!stages.contains(word)) {
        to.refuse(key, "It names no sharding strategy.", "Give FULL_SHARD, SHARD_GRAD_OP or NO_SHARD.");
        return;
    }
    shard_as_zero(to, key, stages.at(word));
    if (word.starts_with("hybrid") || word == "4" || word == "5")
        to.note(key, "Reins shards over all ranks, and not within each machine.");
    if (is_own && words.find("offload") != std::string::npos) to.note(key, kNoOffload);
    to.lack({{"fsdp_offload_params", false, kNoOffload}}, section);
    if (to.flag(section + "fsdp_activation_checkpointing")) to.set("policy.gradient_checkpointing", true);
}

// With no word on it the precision stays unset, for the trainer's default.
void import_mixed_precision(Translation& to) {
    const auto narrow_to = [&](const std::string& key, const std::string& type) {
        if (type == "no" || type == "false") return;
        to.set("policy.precision", type == "bf16" ? "bfloat16" : "auto");
        if (type != "bf16") {
            to.note(
                key,
                fmt::format("Reins has no {}. It takes bfloat16 where the hardware has it, and else float32.",
                            type));
        }
    };
    for (const char* key :
         {"accelerate.mixed_precision", "mixed_precision", "accelerator_kwargs.mixed_precision"})
        narrow_to(key, to.text(key, "no"));
    for (const std::string type : {"fp16", "bf16"}) {
        const std::string key = fmt::format("deepspeed.{}.enabled", type);
        if (to.take(key) == true) narrow_to(key, type);
        if (to.flag(type)) narrow_to(type, type);
    }
}

// Empty for "all".
std::vector<Json> listed_gpus(Translation& to, const std::string& key) {
    const Json given = to.take(key);
    if (given.is_array()) return {given.begin(), given.end()};
    std::string text = to.text(key, "all");
    std::erase_if(text, [](char c) { return c == ' ' || c == '[' || c == ']'; });
    std::vector<Json> ids;
    std::istringstream in(text == "all" ? "" : text);
    for (std::string id; std::getline(in, id, ',');) ids.push_back(number_or_text(id));
    return ids;
}

void import_gpus(Translation& to, int64_t processes) {
    const int64_t machines = to.count("accelerate.num_machines", 1);
    if (machines > 1) {
        to.note("accelerate.num_machines",
                "On several machines, start `reins train` once for each rank, with torchrun or Slurm.");
    }
    const Json ranks = to.setting("devices.ranks");
    const int64_t here = divide_up(
        ranks.is_number_integer() && ranks > 0 && ranks < 1e6 ? ranks.get<int64_t>() : processes, machines);
    const auto gpus_for_all = [&](const std::string& key) {
        std::vector<Json> ids = listed_gpus(to, key);
        if (ids.empty() || to.is_overridden("devices.ids")) return std::vector<Json>();
        if (to.setting("devices.type") == "cpu") {
            to.note(key, "Not carried over: the run is on the CPU.");
            return std::vector<Json>();
        }
        if (std::ssize(ids) < here) {
            to.refuse(
                key, fmt::format("{} processes need a GPU each, but it lists {}.", here, ids.size()),
                fmt::format("List more GPUs, or add --set devices.ranks={}.", std::ssize(ids) * machines));
        }
        ids.resize(std::min(std::ssize(ids), here));
        return ids;
    };
    const std::vector<Json> ids = gpus_for_all("accelerate.gpu_ids");
    for (size_t i = 0; i < ids.size(); ++i) {
        // The first GPUs are those that Reins takes anyway.
        if (ids[i] != i) to.set("devices.ids", ids, "accelerate.gpu_ids");
    }
    if (!gpus_for_all("env.CUDA_VISIBLE_DEVICES").empty()) {
        to.note(
            "env.CUDA_VISIBLE_DEVICES",
            "Set it in the shell that starts Reins, which honours it. Without it, every GPU may be taken.");
    }
}

}  // namespace

ForeignLaunch import_launch(Translation& to) {
    ForeignLaunch launch;
    const std::string kind = to.text("accelerate.distributed_type");
    const std::string key = first_given(to, {"num_processes", "accelerate.num_processes", "world_size"});
    if (!key.empty() || kind == "NO") {
        const bool is_alone = kind == "NO" && key != "num_processes";
        launch.processes = is_alone ? 1 : to.count(key, 1);
        to.set("devices.ranks", launch.processes, key);
        if (is_alone && !key.empty() && to.take(key) != 1)
            to.note(key, "With the distributed_type NO, Accelerate starts one process, so one is counted.");
    } else if (const Json ranks = to.setting("devices.ranks");
               ranks.is_number_integer() && ranks > 0 && ranks < 1e6) {
        launch.processes = ranks.get<int64_t>();
    } else {
        to.note(
            "num_processes",
            "No file gives the number of processes, so the batch is that of one. If the job had more, add "
            "Accelerate's file or --set devices.ranks=N.");
    }
    for (const char* on_cpu : {"accelerate.use_cpu", "use_cpu", "no_cuda"}) {
        if (to.flag(on_cpu) || kind == "MULTI_CPU") to.set("devices.type", "cpu");
    }
    static const std::set<std::string> kinds = {"", "NO", "MULTI_GPU", "MULTI_CPU", "DEEPSPEED", "FSDP"};
    if (!kinds.contains(kind))
        to.note("accelerate.distributed_type",
                "Not carried over. Reins trains data-parallel, on CUDA or the CPU.");

    import_gpus(to, launch.processes);
    import_deepspeed(to);
    import_fsdp(to);
    import_mixed_precision(to);
    launch.accumulation_key = first_given(to, {"deepspeed.gradient_accumulation_steps",
                                               "accelerate.deepspeed_config.gradient_accumulation_steps"});
    launch.clipping_key =
        first_given(to, {"deepspeed.gradient_clipping", "accelerate.deepspeed_config.gradient_clipping"});
    to.drop({"compute_environment", "debug", "downcast_bf16", "dynamo_*", "enable_cpu_affinity",
             "ipex_config", "machine_rank", "main_*", "rdzv_backend", "same_network", "tpu_*", "command*"},
            "accelerate.");
    return launch;
}

int64_t take_accumulation(Translation& to, const ForeignLaunch& launch, const std::string& key) {
    const int64_t launchers = launch.accumulation_key.empty() ? 1 : to.count(launch.accumulation_key, 1);
    const int64_t accumulation = to.count(key, launchers);
    if (accumulation != launchers && !launch.accumulation_key.empty())
        to.note(launch.accumulation_key, fmt::format("Not carried over: {} says otherwise.", key));
    return accumulation;
}

void import_clipping(Translation& to, const ForeignLaunch& launch, const std::string& key,
                     const Json& fallback) {
    // DeepSpeed clips by itself, whatever the trainer says.
    const std::string& from = launch.clipping_key.empty() ? key : launch.clipping_key;
    const double norm = to.number(from, fallback.is_null() ? 0 : fallback.get<double>());
    if (to.number(key, norm) != norm) to.note(key, fmt::format("Not carried over: {} says otherwise.", from));
    to.set("optimizer.max_grad_norm", norm > 0 ? Json(norm) : Json());
}

}  // namespace reins
