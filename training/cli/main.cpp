// reins: the command line, and the supervisor of the runs that it starts.
#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "analysis/follow/follow_service.h"
#include "base/problem.h"
#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/run_arguments.h"
#include "cli/subcommands.h"
#include "control/remote/host_call.h"
#include "control/remote/remote_server.h"
#include "schema/hosts/host_paths.h"

namespace reins {
namespace {

CommandSpec command_spec(const CLI::App& app) {
    CommandSpec command{app.get_name(), app.get_description()};
    for (const CLI::Option* option : app.get_options()) {
        if (option == app.get_help_ptr() || option->get_group().empty()) continue;
        // CLI11 shows an option's choices only in its type, as "TEXT:{cpu,cuda}".
        const std::string type = option->get_type_name();
        const size_t open = type.find('{');
        command.arguments.push_back(
            {option->get_name(), option->get_description(), option->get_items_expected_max() > 0,
             option->get_required(),
             open == std::string::npos
                 ? std::vector<std::string>()
                 : CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1), ',')});
    }
    for (const CLI::App* subcommand : app.get_subcommands({})) {
        if (!subcommand->get_group().empty()) command.commands.push_back(command_spec(*subcommand));
    }
    return command;
}

// The shell does not expand the ~ in --out=~/runs, or inside quotes.
void expand_path_arguments(CLI::App& app) {
    for (CLI::Option* option : app.get_options()) {
        if (!is_path_argument(option->get_name())) continue;
        option->transform([](const std::string& path) {
            if (!path.starts_with(kHostPrefix)) return expand_home(path).string();
            throw CLI::ValidationError(path + " is on another machine. Put --host NAME first.");
        });
    }
    for (CLI::App* command : app.get_subcommands({})) expand_path_arguments(*command);
}

int host_command(const std::vector<std::string>& arguments) {
    const auto has = [&](const char* argument) { return std::ranges::count(arguments, argument) > 0; };
    return call_host(arguments, [&](const std::string& name, const std::vector<std::string>& assignments) {
        const ConfigSource source{name, assignments, has("--trust")};
        return has("check") && has("--quick") ? source.load() : source.load_to_run();
    });
}

int run_command_line(int argc, char** argv) {
    if (argc > 1 && std::string_view(argv[1]).starts_with("--host")) {
        // A download runs on this machine, since it must outlast the link.
        const int command_at = std::string_view(argv[1]) == "--host" ? 3 : 2;
        const std::string_view name = command_at < argc ? argv[command_at] : "";
        if (const auto status = name == "report" ? report_from_host({argv + 1, argv + argc}) : std::nullopt)
            return *status;
        if (name != "download") return host_command({argv + 1, argv + argc});
    }
    CLI::App app("Reins runs and inspects RLHF jobs.", "reins");
    app.set_version_flag("--version", "reins " REINS_VERSION);
    app.add_option("--host", "Run the command on the named host, over SSH. Must be the first argument")
        ->type_name("NAME");
    app.footer(
        "CONFIG is a JSON or YAML file, or a preset: sentiment, offline, sentiment-control, multi-adapter,\n"
        "two-pass, math-grpo, tool-grpo, reward-hack, spike, sft, tool-sft, reward-model, dpo.\n"
        "Exit status: 0 success, 1 the run failed, 2 invalid input; with --host, 3 no connection,\n"
        "4 the host cannot be used.");
    app.require_subcommand(0, 1);

    ConfigSource source;
    std::string run;
    std::string model;
    std::string page;
    std::string device = "cpu";
    std::optional<std::string> out;
    std::optional<std::string> step;
    std::optional<std::string> chat_template;
    bool detach = false;
    bool json = false;
    bool merge = false;
    bool adapter_only = false;

    std::function<int()> chosen;
    const auto command = [&](const char* name, const char* help, const std::function<int()>& action) {
        return app.add_subcommand(name, help)->callback([&chosen, action] { chosen = action; });
    };
    const auto with_set = [&](CLI::App* target) {
        target
            ->add_option("--set", source.assignments,
                         "Override a setting: KEY=VALUE, with a dotted key. Can be repeated")
            ->allow_extra_args(false);
        return target;
    };
    const auto with_trust = [&](CLI::App* target) {
        target->add_flag("--trust", source.trusts, kTrustHelp);
        return target;
    };
    const auto with_config = [&](CLI::App* target) {
        target->add_option("CONFIG", source.file_or_preset, "A configuration file or a preset")->required();
        return with_trust(with_set(target));
    };
    const auto with_run = [&](CLI::App* target) {
        target->add_option("RUN", run, kRunHelp)->required();
        return target;
    };
    const auto with_model = [&](CLI::App* target) {
        target->add_option("--model", model, "A hub name, a folder or a run")->required();
        return target;
    };
    const auto with_step = [&](CLI::App* target) {
        target->add_option("--step", step,
                           "A checkpoint's step, or `best` by eval result; by default the latest");
        return target;
    };
    const auto with_json = [&](CLI::App* target) { target->add_flag("--json", json, "Print JSON"); };
    const auto with_detach = [&](CLI::App* target) {
        target->add_flag("--detach", detach, "Return once the run has started, and leave it running");
        return target;
    };

    with_detach(with_config(command("train", "Run a job", [&] {
        return train_command(source, out, detach);
    })))->add_option("--out", out, "The run folder; by default a new one in the runs folder");
    CheckFlags check;
    CLI::App* check_app = command("check", "Check a configuration for problems",
                                  [&] { return check_command(source, check, json); });
    with_json(with_config(check_app));
    check_app->add_option("--for", check.hardware, "Plan for other GPUs than this machine's, such as 8x80GB");
    check_app->add_option("--out", check.out, "The folder that the run will be written to");
    check_app->add_flag("--quick", check.quick, "Do not call Python rewards or reward servers");
    with_json(
        with_run(command("status", "Show a run and its ranks", [&] { return status_command(run, json); })));
    with_json(command("list", "List your runs", [&] { return list_command(json); }));
    std::string label;
    with_run(command("rename", "Change a run's display name", [&] { return rename_command(run, label); }))
        ->add_option("NAME", label, "The new name. An empty name restores the folder's name")
        ->required();
    with_run(command("note", "Show a run's notes, or replace them", [&] {
        const bool has_text = app.get_subcommand("note")->count("TEXT") > 0;
        return note_command(run, has_text ? std::optional(label) : std::nullopt);
    }))->add_option("TEXT", label, "The new notes");
    add_tag_command(app, chosen);
    with_run(command("remember", "Add a run outside the runs folder to the list",
                     [&] { return remember_command(run); }));
    with_run(command("forget", "Remove a remembered run from the list", [&] { return forget_command(run); }));
    bool trash_check_only = false;
    bool trash_force = false;
    CLI::App* trash_app = with_run(command("trash", "Move an ended run to the desktop's trash", [&] {
        return trash_command(run, trash_check_only, trash_force);
    }));
    trash_app->add_flag("--check", trash_check_only, "Only print which other runs refer to this one");
    trash_app->add_flag("--force", trash_force, "Move the run even if other runs refer to it");
    with_run(command("pause", "Pause a run at the end of its step", [&] { return pause_command(run); }));
    with_run(command("checkpoint", "Save a checkpoint at the end of the step",
                     [&] { return checkpoint_command(run); }));
    with_run(command("stop", "Save a checkpoint and end a run", [&] { return stop_command(run); }));
    with_trust(with_detach(
        with_set(with_run(command("resume", "Resume a paused run, or an ended run from its last checkpoint",
                                  [&] { return resume_command(run, source, detach); })))));
    bool trust_check_only = false;
    with_run(command("trust", "Allow executing the code of a run that you did not start, and list that code",
                     [&] { return trust_command(run, trust_check_only); }))
        ->add_flag("--check", trust_check_only, "Only list the code, without trusting it");
    with_run(command("set", "Change a live run's learning rate, KL coefficient or reward weights",
                     [&] { return set_command(run, source.assignments); }))
        ->add_option("KEY=VALUE", source.assignments,
                     "optimizer.lr, algorithm.kl.coef or rewards.N.weight, and its new value")
        ->required();
    bool follow_alerts = false;
    with_set(with_run(command("alerts", "Print a run's alerts as JSON Lines, computed from its records", [&] {
        return alerts_command(run, source.assignments, follow_alerts);
    })))->add_flag("--follow", follow_alerts, "Keep printing new alerts until the run ends");
    ForkFlags fork;
    CLI::App* fork_app = command("fork", "Start a new run from a checkpoint of another", [&] {
        fork.step = step;
        return fork_command(run, fork, source, detach);
    });
    with_trust(with_detach(with_set(with_step(with_run(fork_app)))));
    fork_app->add_option("--before", fork.before, "Use the last checkpoint before this step")
        ->excludes("--step");
    fork_app->add_option("--out", fork.out, "The new run's folder; by default a new one in the runs folder");
    fork_app
        ->add_option("--without", fork.without, "Rows of the data to add to data.exclude_rows, as in 3,17")
        ->type_name("ROWS")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::Range(0, INT32_MAX));
    fork_app->add_flag("--plan", fork.plan_only, "Only print the checkpoint and settings, as JSON");
    with_step(with_run(
        command("pin", "Keep a checkpoint from being pruned", [&] { return pin_command(run, step, true); })));
    with_step(with_run(
        command("unpin", "Let a checkpoint be pruned again", [&] { return pin_command(run, step, false); })));

    bool save_eval = false;
    CLI::App* eval_app = command("eval", "Print the eval metrics of a checkpoint",
                                 [&] { return eval_command(run, step, source, save_eval); });
    with_trust(with_set(with_step(with_run(eval_app))));
    eval_app->add_flag("--save", save_eval,
                       "Keep the result with the checkpoint, where it counts for `best`");
    add_checkpoint_commands(app, chosen);

    add_samples_command(app, chosen);
    add_rescore_command(app, chosen);
    add_explain_command(app, chosen);
    add_report_command(app, chosen);
    add_prompts_command(app, chosen);
    add_reweight_command(app, chosen);

    with_json(with_config(command("dry-run", "Run one real step, and report its time and memory",
                                  [&] { return dry_run_command(source, json); })));
    std::vector<std::string> sweeps;
    std::vector<std::string> entries;
    int64_t batch = 0;
    bool queue_quick = false;
    CLI::App* queue = app.add_subcommand("queue", "Queue runs until devices are free")->require_subcommand(1);
    const auto queue_command = [&](const char* name, const char* help, const std::function<int()>& action) {
        return queue->add_subcommand(name, help)->callback([&chosen, action] { chosen = action; });
    };
    CLI::App* add_app = with_config(queue_command("add", "Check a run or a sweep file, and queue it", [&] {
        return queue_add_command(source, sweeps, queue_quick);
    }));
    add_app->add_flag("--quick", queue_quick, "Do not call Python rewards or reward servers when checking");
    add_app
        ->add_option("--sweep", sweeps,
                     "Queue a run for each value: 'KEY=[V1,V2]'. Repeat it to queue all combinations")
        ->allow_extra_args(false);
    with_json(queue_command("list", "Show the queue", [&] { return queue_list_command(json); }));
    queue_command("remove", "Remove entries from the queue", [&] { return queue_remove_command(entries); })
        ->add_option("NAME", entries, "An entry's name, as shown by `reins queue list`")
        ->required();
    // Internal commands of the queue workers. An empty group hides them from --help.
    queue_command("wait", "", [&] { return queue_wait_command(batch); })
        ->group("")
        ->add_option("BATCH", batch);
    queue_command("start", "", [&] { return queue_start_command(run); })->group("")->add_option("ENTRY", run);
    with_json(command("devices", "Show the CPU and GPUs, and their free memory",
                      [&] { return devices_command(json); }));
    with_json(
        command("models", "List the Hugging Face cache's models", [&] { return models_command(json); }));
    std::string tool_file;
    std::string interpreter = "python3";
    CLI::App* tools_app = command("tools", "List a Python file's tools, environments and agents",
                                  [&] { return tools_command(tool_file, interpreter, json); });
    with_json(tools_app);
    tools_app->add_option("FILE", tool_file, "The file, which is read but not run")->required();
    tools_app->add_option("--python", interpreter, "The Python that parses it; by default python3");

    command("follow", "Stream a run's records and status", [&] {
        return follow_runs(run);
    })->add_option("RUN", run, "If omitted, requests on standard input name the runs");
    // Internal commands of the window and `reins --host`.
    command("finished", "", [&] { return finished_command(run); })->group("")->add_option("RUN", run);
    std::vector<std::string> stamps;
    command("poll", "", [&] { return poll_command(stamps); })->group("")->add_option("STAMP", stamps);
    command("pending", "", queue_pending_command)->group("");
    command("remote", "", run_remote_server)->group("");

    CLI::App* export_app =
        with_run(command("export", "Write a checkpoint as a Hugging Face model or a PEFT adapter",
                         [&] { return export_command(run, *out, step, model, merge, adapter_only); }));
    export_app->add_option("--out", out, "A new or empty folder")->required();
    with_step(export_app);
    export_app->add_option("--model", model, "The folder of the run's starting model, if it has moved");
    export_app->add_flag("--merge", merge, "For a LoRA run, write a full model with the adapter merged in");
    export_app
        ->add_flag("--adapter-only", adapter_only,
                   "For a LoRA run, write only the adapter, never its base model")
        ->excludes("--merge");

    add_download_commands(app, chosen);

    std::vector<std::string> foreign_files;
    CLI::App* import_app = command("import", "Convert a TRL, trlX or Accelerate configuration",
                                   [&] { return import_command(foreign_files, source.assignments, json); });
    import_app->add_option("FILE", foreign_files, "JSON, YAML or a Python script; several are merged")
        ->required();
    with_json(with_set(import_app));

    std::vector<std::string> data_files;
    with_set(command("data", "Print a dataset's rows as Reins reads them",
                     [&] { return data_command(data_files, source.assignments); }))
        ->add_option("FILE", data_files, "Files, patterns, folders or hub datasets, as in data.train")
        ->required();
    with_model(command("tokenize", R"(Turn lines of {"text"} or {"messages"} into lines of {"ids"})", [&] {
        return tokenize_command(model, chat_template);
    }))->add_option("--template", chat_template, "A chat template file to use instead of the model's");
    with_model(command("logprobs", R"(Turn lines of {"text"} or {"ids"} into lines of {"ids", "logprobs"})",
                       [&] { return logprobs_command(model, device); }))
        ->add_option("--device", device, "The device to compute on; by default the CPU")
        ->check(CLI::IsMember({"cpu", "cuda"}));
    with_config(command("score",
                        R"(Turn lines of {"prompt", "response"} into lines of {"reward", "rewards"})",
                        [&] { return score_command(source); }));
    with_trust(
        with_set(with_step(with_run(command(
            "generate", R"(Answer lines of {"prompt"} or {"messages"} with a checkpoint and the reference)",
            [&] { return generate_command(run, step, source, device); })))))
        ->add_option("--device", device, "The device to compute on; by default the CPU")
        ->check(CLI::IsMember({"cpu", "cuda"}));
    DoctorFlags doctor;
    CLI::App* doctor_app = command("doctor", "Check this machine and installation, and suggest fixes",
                                   [&] { return doctor_command(doctor, json); });
    with_json(doctor_app);
    doctor_app->add_flag("--quick", doctor.quick, "Skip the all-reduce test, which starts ranks");
    doctor_app
        ->add_option("--timeout", doctor.seconds, "Timeout of the all-reduce test in seconds; by default 180")
        ->check(CLI::PositiveNumber);
    SetupFlags setup;
    CLI::App* setup_app = command("setup", "Find or fetch LibTorch, Arrow and math-verify",
                                  [&] { return setup_command(setup); });
    setup_app->add_option("--only", setup.only, "Set up only this package")
        ->check(CLI::IsMember({"torch", "pyarrow", "math-verify"}));
    setup_app->add_flag("--cpu", setup.cpu, "Skip the CUDA libraries, which only a GPU needs");
    setup_app->add_option("--python", setup.python,
                          "The Python used to fetch the packages; by default python3");
    command("reference", "Print the settings, metrics, JSON Schema, man page or a shell's completion",
            [&] { return reference_command(page, command_spec(app)); })
        ->add_option("PAGE", page)
        ->required()
        ->check(CLI::IsMember({"settings", "metrics", "schema", "man", "bash", "zsh"}));

    std::vector<std::string> names;
    for (const CLI::App* known : app.get_subcommands({})) names.push_back(known->get_name());
    if (argc > 1 && argv[1][0] != '-' && std::ranges::find(names, argv[1]) == names.end()) {
        const std::string suggestion = nearest(argv[1], names);
        throw InputError("", "There is no command " + std::string(argv[1]) + ".",
                         suggestion.empty() ? "See `reins --help`." : "Did you mean " + suggestion + "?");
    }
    accept_checkpoint_names(app);
    expand_path_arguments(app);  // CLI11 runs the last transform first
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }
    if (chosen) return chosen();
    std::cerr << app.help();
    return 2;
}

}  // namespace
}  // namespace reins

int main(int argc, char** argv) {
    // Exceeding the file size limit then fails the write, as a full disk does. The ranks inherit this.
    std::signal(SIGXFSZ, SIG_IGN);
    // Otherwise a run's folder or lock could reuse a closed standard descriptor, and lose it on detach.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
    }
    return reins::exit_status_of([&] { return reins::run_command_line(argc, argv); });
}
