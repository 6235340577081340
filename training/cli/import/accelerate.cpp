// Imports Accelerate and DeepSpeed configs: processes, GPUs, sharding and precision.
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

// Returns the first of `keys` that has a value. DeepSpeed's "auto" leaves the choice to the trainer.
std::string first_set_key(ConfigConverter& converter, std::initializer_list<const char*> keys) {
    std::string first;
    for (const char* key : keys) {
        const Json value = converter.take(key);
        if (value.is_null() || value == "auto" || value == "none") continue;
        if (first.empty()) first = key;
        if (value != converter.take(first))
            converter.note(key, fmt::format("Not carried over: {} overrides it.", first));
    }
    return first;
}

void shard_as_zero(ConfigConverter& converter, const std::string& key, int64_t stage) {
    if (stage > 3)
        converter.refuse(key, fmt::format("There is no ZeRO stage {}.", stage), "Use 0, 1, 2 or 3.");
    converter.set("devices.sharding", stage == 0 ? "none" : stage < 3 ? "optimizer" : "full");
    if (stage == 2) {
        converter.note(
            key,
            "ZeRO-2 became devices.sharding optimizer, which does not shard the gradients. The result is the "
            "same; if memory runs short, set it to full.");
    }
}

void import_deepspeed(ConfigConverter& converter) {
    const std::string stage = first_set_key(
        converter,
        {"deepspeed.zero_optimization.stage", "accelerate.deepspeed_config.zero_stage", "zero_stage"});
    if (!stage.empty()) {
        shard_as_zero(converter, stage, converter.take_int(stage, 0, 0));
    } else if (!converter.has("deepspeed") &&
               converter.take_string("accelerate.distributed_type") == "DEEPSPEED" &&
               !converter.has("accelerate.deepspeed_config.deepspeed_config_file")) {
        shard_as_zero(converter, "accelerate.distributed_type", 2);
    }
    converter.take("accelerate.deepspeed_config.deepspeed_config_file");
    converter.note_unsupported(
        {{"accelerate.deepspeed_config.offload_optimizer_device", "none", kNoOffload},
         {"accelerate.deepspeed_config.offload_param_device", "none", kNoOffload},
         {"deepspeed.zero_optimization.offload_optimizer.device", "none", kNoOffload},
         {"deepspeed.zero_optimization.offload_param.device", "none", kNoOffload},
         {"deepspeed.train_micro_batch_size_per_gpu", "auto", "The trainer's batch sizes are used."},
         {"deepspeed.train_batch_size", "auto", "The trainer's batch sizes are used."},
         {"deepspeed.optimizer", nullptr, "The trainer's optimizer settings are used."},
         {"deepspeed.scheduler", nullptr, "The trainer's schedule is used."}});
    converter.ignore({"accelerate.deepspeed_config.*", "deepspeed.zero_optimization.*", "deepspeed.fp16.*",
                      "deepspeed.bf16.*", "deepspeed.steps_per_print", "deepspeed.wall_clock_breakdown",
                      "deepspeed.zero_allow_untested_optimizer"});
}

void import_fsdp(ConfigConverter& converter) {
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
    converter.ignore({section + "*", "fsdp_config"});
    // TrainingArguments.fsdp is a string or list of options, or false for no FSDP.
    const Json trainer_fsdp = converter.take("fsdp");
    const bool from_trainer = !trainer_fsdp.empty() && trainer_fsdp != false && trainer_fsdp != Json("");
    if (!from_trainer && converter.take_string("accelerate.distributed_type") != "FSDP") return;

    std::string key = section + "fsdp_sharding_strategy";
    if (!converter.has(key)) key = section + "fsdp_reshard_after_forward";
    if (from_trainer) key = "fsdp";
    std::string options = converter.has(key) ? converter.take(key).dump() : "full_shard";
    std::ranges::transform(options, options.begin(), [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' ? static_cast<char>(std::tolower(c)) : ' ';
    });
    std::istringstream in(options);
    std::string option;
    while (in >> option && !stages.contains(option)) {
    }
    if (!stages.contains(option)) {
        converter.refuse(key, "It names no sharding strategy.", "Use FULL_SHARD, SHARD_GRAD_OP or NO_SHARD.");
        return;
    }
    shard_as_zero(converter, key, stages.at(option));
    if (option.starts_with("hybrid") || option == "4" || option == "5")
        converter.note(key, "Reins shards across all ranks, not within each node.");
    if (from_trainer && options.find("offload") != std::string::npos) converter.note(key, kNoOffload);
    converter.note_unsupported({{"fsdp_offload_params", false, kNoOffload}}, section);
    if (converter.take_bool(section + "fsdp_activation_checkpointing"))
        converter.set("policy.gradient_checkpointing", true);
}

// If no file sets the precision it stays unset, so that the trainer's default applies.
void import_mixed_precision(ConfigConverter& converter) {
    const auto set_low_precision = [&](const std::string& key, const std::string& type) {
        if (type == "no" || type == "false") return;
        converter.set("policy.precision", type == "bf16" ? "bfloat16" : "auto");
        if (type != "bf16") {
            converter.note(
                key,
                fmt::format(
                    "Reins has no {}. It uses bfloat16 where the hardware supports it, otherwise float32.",
                    type));
        }
    };
    for (const char* key :
         {"accelerate.mixed_precision", "mixed_precision", "accelerator_kwargs.mixed_precision"})
        set_low_precision(key, converter.take_string(key, "no"));
    for (const std::string type : {"fp16", "bf16"}) {
        const std::string key = fmt::format("deepspeed.{}.enabled", type);
        if (converter.take(key) == true) set_low_precision(key, type);
        if (converter.take_bool(type)) set_low_precision(type, type);
    }
}

// Empty for "all".
std::vector<Json> listed_gpus(ConfigConverter& converter, const std::string& key) {
    const Json value = converter.take(key);
    if (value.is_array()) return {value.begin(), value.end()};
    std::string text = converter.take_string(key, "all");
    std::erase_if(text, [](char c) { return c == ' ' || c == '[' || c == ']'; });
    std::vector<Json> ids;
    std::istringstream in(text == "all" ? "" : text);
    for (std::string id; std::getline(in, id, ',');) ids.push_back(number_or_string(id));
    return ids;
}

void import_gpus(ConfigConverter& converter, int64_t processes) {
    const int64_t nodes = converter.take_int("accelerate.num_machines", 1);
    if (nodes > 1) {
        converter.note("accelerate.num_machines",
                       "On several nodes, start `reins train` once for each rank, with torchrun or Slurm.");
    }
    const Json ranks = converter.setting("devices.ranks");
    const int64_t ranks_per_node = ceil_div(
        ranks.is_number_integer() && ranks > 0 && ranks < 1e6 ? ranks.get<int64_t>() : processes, nodes);
    const auto gpus_for_ranks = [&](const std::string& key) {
        std::vector<Json> ids = listed_gpus(converter, key);
        if (ids.empty() || converter.is_overridden("devices.ids")) return std::vector<Json>();
        if (converter.setting("devices.type") == "cpu") {
            converter.note(key, "Not carried over: the run is on the CPU.");
            return std::vector<Json>();
        }
        if (std::ssize(ids) < ranks_per_node) {
            converter.refuse(
                key,
                fmt::format("{} processes need a GPU each, but it lists {}.", ranks_per_node, ids.size()),
                fmt::format("List more GPUs, or add --set devices.ranks={}.", std::ssize(ids) * nodes));
        }
        ids.resize(std::min(std::ssize(ids), ranks_per_node));
        return ids;
    };
    const std::vector<Json> ids = gpus_for_ranks("accelerate.gpu_ids");
    for (size_t i = 0; i < ids.size(); ++i) {
        // Reins uses the first GPUs by default.
        if (ids[i] != i) converter.set("devices.ids", ids, "accelerate.gpu_ids");
    }
    if (!gpus_for_ranks("env.CUDA_VISIBLE_DEVICES").empty()) {
        converter.note(
            "env.CUDA_VISIBLE_DEVICES",
            "Set it in the shell that starts Reins, which honours it. Without it, every GPU may be used.");
    }
}

}  // namespace

ForeignLaunch import_launch(ConfigConverter& converter) {
    ForeignLaunch launch;
    const std::string kind = converter.take_string("accelerate.distributed_type");
    const std::string key =
        first_set_key(converter, {"num_processes", "accelerate.num_processes", "world_size"});
    if (!key.empty() || kind == "NO") {
        const bool is_single_process = kind == "NO" && key != "num_processes";
        launch.processes = is_single_process ? 1 : converter.take_int(key, 1);
        converter.set("devices.ranks", launch.processes, key);
        if (is_single_process && !key.empty() && converter.take(key) != 1)
            converter.note(
                key, "With distributed_type NO, Accelerate starts one process, so the run has one rank.");
    } else if (const Json ranks = converter.setting("devices.ranks");
               ranks.is_number_integer() && ranks > 0 && ranks < 1e6) {
        launch.processes = ranks.get<int64_t>();
    } else {
        converter.note(
            "num_processes",
            "No file sets the number of processes, so the batch size assumes one. If the job had more, add "
            "Accelerate's file or --set devices.ranks=N.");
    }
    for (const char* on_cpu : {"accelerate.use_cpu", "use_cpu", "no_cuda"}) {
        if (converter.take_bool(on_cpu) || kind == "MULTI_CPU") converter.set("devices.type", "cpu");
    }
    static const std::set<std::string> kinds = {"", "NO", "MULTI_GPU", "MULTI_CPU", "DEEPSPEED", "FSDP"};
    if (!kinds.contains(kind))
        converter.note("accelerate.distributed_type",
                       "Not carried over. Reins trains data-parallel, on CUDA or the CPU.");

    import_gpus(converter, launch.processes);
    import_deepspeed(converter);
    import_fsdp(converter);
    import_mixed_precision(converter);
    launch.accumulation_key = first_set_key(
        converter,
        {"deepspeed.gradient_accumulation_steps", "accelerate.deepspeed_config.gradient_accumulation_steps"});
    launch.clipping_key = first_set_key(
        converter, {"deepspeed.gradient_clipping", "accelerate.deepspeed_config.gradient_clipping"});
    converter.ignore(
        {"compute_environment", "debug", "downcast_bf16", "dynamo_*", "enable_cpu_affinity", "ipex_config",
         "machine_rank", "main_*", "rdzv_backend", "same_network", "tpu_*", "command*"},
        "accelerate.");
    return launch;
}

int64_t take_accumulation(ConfigConverter& converter, const ForeignLaunch& launch, const std::string& key) {
    const int64_t launcher_value =
        launch.accumulation_key.empty() ? 1 : converter.take_int(launch.accumulation_key, 1);
    const int64_t accumulation = converter.take_int(key, launcher_value);
    if (accumulation != launcher_value && !launch.accumulation_key.empty())
        converter.note(launch.accumulation_key, fmt::format("Not carried over: {} overrides it.", key));
    return accumulation;
}

void import_clipping(ConfigConverter& converter, const ForeignLaunch& launch, const std::string& key,
                     const Json& default_value) {
    // DeepSpeed does its own clipping, regardless of the trainer's setting.
    const std::string& from = launch.clipping_key.empty() ? key : launch.clipping_key;
    const double norm =
        converter.take_number(from, default_value.is_null() ? 0 : default_value.get<double>());
    if (converter.take_number(key, norm) != norm)
        converter.note(key, fmt::format("Not carried over: {} overrides it.", from));
    converter.set("optimizer.max_grad_norm", norm > 0 ? Json(norm) : Json());
}

}  // namespace reins
