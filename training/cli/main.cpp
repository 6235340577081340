// reins: the command line, and the supervisor of the runs that it starts.
#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "analysis/follow/follow_service.h"
#include "base/problem.h"
#include "cli/commands.h"
#include "cli/commands/samples.h"
#include "cli/installation.h"
#include "control/remote/host_call.h"
#include "control/remote/remote_server.h"
#include "schema/hosts/host_paths.h"

namespace reins {
namespace {

CommandSpec described(const CLI::App& app) {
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
    for (const CLI::App* inner : app.get_subcommands({})) {
        if (!inner->get_group().empty()) command.commands.push_back(described(*inner));
    }
    return command;
}

// A shell leaves the ~ in --out=~/runs, and in quotes.
void read_paths_as_settings_do(CLI::App& app) {
    for (CLI::Option* option : app.get_options()) {
        if (!is_path_argument(option->get_name())) continue;
        option->transform([](const std::string& path) {
            if (!path.starts_with(kHostPrefix)) return expand_home(path).string();
            throw CLI::ValidationError(path + " is on another machine. Put --host NAME first.");
        });
    }
    for (CLI::App* command : app.get_subcommands({})) read_paths_as_settings_do(*command);
}

int host_command(const std::vector<std::string>& arguments) {
    const auto has = [&](const char* word) { return std::ranges::count(arguments, word) > 0; };
    return call_host(arguments, [&](const std::string& name, const std::vector<std::string>& assignments) {
        const ConfigSource source{name, assignments, has("--trust")};
        return has("check") && has("--quick") ? source.load() : source.load_to_run();
    });
}

int run_command_line(int argc, char** argv) {
    if (argc > 1 && std::string_view(argv[1]).starts_with("--host"))
        return host_command({argv + 1, argv + argc});
    CLI::App app("Reins runs and inspects RLHF jobs.", "reins");
    app.set_version_flag("--version", "reins " REINS_VERSION);
    app.add_option("--host", "Run the command on this machine, over SSH. It must come first")
        ->type_name("NAME");
    app.footer(
        "CONFIG is a JSON or YAML file, or a preset: sentiment, offline, sentiment-control, multi-adapter,\n"
        "two-pass, math-grpo, reward-hack, sft, reward-model, dpo.\n"
        "Exit status: 0 done, 1 the run failed, 2 the input was refused; with --host, 3 no link,\n"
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
    const auto with_set = [&](CLI::App* to) {
        to->add_option("--set", source.assignments,
                       "Replace a setting: KEY=VALUE, with a dotted key. Repeats")
            ->allow_extra_args(false);
        return to;
    };
    const auto with_trust = [&](CLI::App* to) {
        to->add_flag("--trust", source.trusts, kTrustHelp);
        return to;
    };
    const auto with_config = [&](CLI::App* to) {
        to->add_option("CONFIG", source.file_or_preset, "A configuration file or a preset")->required();
        return with_trust(with_set(to));
    };
    const auto with_run = [&](CLI::App* to) {
        to->add_option("RUN", run, "A run's folder, or its name in the runs folder")->required();
        return to;
    };
    const auto with_model = [&](CLI::App* to) {
        to->add_option("--model", model, "A hub name, a folder or a run")->required();
        return to;
    };
    const auto with_step = [&](CLI::App* to) {
        to->add_option("--step", step, "A checkpoint's step, or best on held-out data; by default the last");
        return to;
    };
    const auto with_json = [&](CLI::App* to) { to->add_flag("--json", json, "Print JSON"); };
    const auto with_detach = [&](CLI::App* to) {
        to->add_flag("--detach", detach, "Return once the run has started, and leave it going");
        return to;
    };

    with_detach(with_config(command("train", "Run a job", [&] {
        return train_command(source, out, detach);
    })))->add_option("--out", out, "The run folder; by default a new one in the runs folder");
    CheckFlags check;
    CLI::App* checking = command("check", "Find what is wrong with a configuration",
                                 [&] { return check_command(source, check, json); });
    with_json(with_config(checking));
    checking->add_option("--for", check.hardware, "Plan for GPUs that are not here, as in 8x80GB");
    checking->add_option("--out", check.out, "The folder that the run will go to");
    checking->add_flag("--quick", check.quick, "Run no Python reward, and reach no reward server");
    with_json(
        with_run(command("status", "Show a run and its ranks", [&] { return status_command(run, json); })));
    with_json(command("list", "List your runs", [&] { return list_command(json); }));
    std::string label;
    with_run(
        command("rename", "Give a run another name in lists", [&] { return rename_command(run, label); }))
        ->add_option("NAME", label, "An empty one brings back the folder's name")
        ->required();
    with_run(command("note", "Show a run's notes, or replace them", [&] {
        const bool given = app.get_subcommand("note")->count("TEXT") > 0;
        return note_command(run, given ? std::optional(label) : std::nullopt);
    }))->add_option("TEXT", label, "The new notes");
    with_run(command("remember", "List a run that lies outside the runs folder",
                     [&] { return remember_command(run); }));
    with_run(command("forget", "List such a run no longer", [&] { return forget_command(run); }));
    bool only_uses = false;
    bool despite_uses = false;
    CLI::App* trashing = with_run(command("trash", "Move an ended run to the desktop's trash",
                                          [&] { return trash_command(run, only_uses, despite_uses); }));
    trashing->add_flag("--check", only_uses, "Move nothing; print which other runs name this one");
    trashing->add_flag("--force", despite_uses, "Move it even if other runs name it");
    with_run(command("pause", "Pause a run at the end of its step", [&] { return pause_command(run); }));
    with_run(command("checkpoint", "Save a checkpoint at the end of the step",
                     [&] { return checkpoint_command(run); }));
    with_run(command("stop", "Save a checkpoint and end a run", [&] { return stop_command(run); }));
    with_trust(with_detach(with_set(
        with_run(command("resume", "Go on with a paused run, or an ended one from its last checkpoint",
                         [&] { return resume_command(run, source, detach); })))));
    bool only_lists = false;
    with_run(command("trust", "Agree to run the code of a run that you did not start, and print what that is",
                     [&] { return trust_command(run, only_lists); }))
        ->add_flag("--check", only_lists, "Agree to nothing; only print");
    with_run(command("set", "Change a live run's learning rate or KL coefficient, from its next step",
                     [&] { return set_command(run, source.assignments); }))
        ->add_option("KEY=VALUE", source.assignments, "optimizer.lr or algorithm.kl.coef, and its new value")
        ->required();
    bool follow_alerts = false;
    with_set(with_run(command("alerts", "Print a run's alerts as JSON Lines, computed from its records", [&] {
        return alerts_command(run, source.assignments, follow_alerts);
    })))->add_flag("--follow", follow_alerts, "Go on until the run ends");
    ForkFlags fork;
    CLI::App* forking = command("fork", "Start a new run from a checkpoint of another", [&] {
        fork.step = step;
        return fork_command(run, fork, source, detach);
    });
    with_trust(with_detach(with_set(with_step(with_run(forking)))));
    forking->add_option("--before", fork.before, "Take the last checkpoint before this step")
        ->excludes("--step");
    forking->add_option("--out", fork.out, "The new run's folder; by default a new one in the runs folder");
    forking->add_flag("--plan", fork.plan_only, "Start nothing; print the checkpoint and settings as JSON");
    with_step(with_run(
        command("pin", "Keep a checkpoint from being pruned", [&] { return pin_command(run, step, true); })));
    with_step(with_run(
        command("unpin", "Let a checkpoint be pruned again", [&] { return pin_command(run, step, false); })));

    with_trust(with_set(with_step(with_run(command("eval", "Print the held-out metrics of a checkpoint",
                                                   [&] { return eval_command(run, step, source); })))));

    add_samples_command(app, chosen);
    add_rescore_command(app, chosen);

    with_json(with_config(command("dry-run", "Do one real step, and report its time and memory",
                                  [&] { return dry_run_command(source, json); })));
    std::vector<std::string> sweeps;
    std::vector<std::string> entries;
    int64_t batch = 0;
    bool untried = false;
    CLI::App* queue = app.add_subcommand("queue", "Have runs wait for free devices")->require_subcommand(1);
    const auto queue_command = [&](const char* name, const char* help, const std::function<int()>& action) {
        return queue->add_subcommand(name, help)->callback([&chosen, action] { chosen = action; });
    };
    CLI::App* adding = with_config(queue_command("add", "Check a run and queue it",
                                                 [&] { return queue_add_command(source, sweeps, untried); }));
    adding->add_flag("--quick", untried, "Do not try Python rewards and servers now");
    adding
        ->add_option("--sweep", sweeps,
                     "Queue a run for each value: 'KEY=[V1,V2]'. Repeats, for all combinations")
        ->allow_extra_args(false);
    with_json(queue_command("list", "Show the queue", [&] { return queue_list_command(json); }));
    queue_command("remove", "Take entries out of the queue", [&] { return queue_remove_command(entries); })
        ->add_option("NAME", entries, "As `reins queue list` shows it")
        ->required();
    // The queue's own processes run these two, which an empty group hides.
    queue_command("wait", "", [&] { return queue_wait_command(batch); })
        ->group("")
        ->add_option("BATCH", batch);
    queue_command("start", "", [&] { return queue_start_command(run); })->group("")->add_option("ENTRY", run);
    with_json(command("devices", "Show the CPU and GPUs, and their free memory",
                      [&] { return devices_command(json); }));
    with_json(
        command("models", "List the Hugging Face cache's models", [&] { return models_command(json); }));

    command("follow", "Print a run's records and status as they come", [&] {
        return follow_runs(run);
    })->add_option("RUN", run, "Without it, requests on standard input name the runs");
    // The window and `reins --host` run these two.
    command("finished", "", [&] { return finished_command(run); })->group("")->add_option("RUN", run);
    command("remote", "", serve_far_end)->group("");

    CLI::App* exporting =
        with_run(command("export", "Write a checkpoint as a Hugging Face model or a PEFT adapter",
                         [&] { return export_command(run, *out, step, model, merge, adapter_only); }));
    exporting->add_option("--out", out, "A new or empty folder")->required();
    with_step(exporting);
    exporting->add_option("--model", model, "The folder of the run's starting model, if it has moved");
    exporting->add_flag("--merge", merge, "For a LoRA run, write a whole model with the adapter merged in");
    exporting
        ->add_flag("--adapter-only", adapter_only,
                   "For a LoRA run, write the adapter alone, whatever its base")
        ->excludes("--merge");

    std::vector<std::string> foreign_files;
    CLI::App* importing = command("import", "Convert a TRL, trlX or Accelerate configuration",
                                  [&] { return import_command(foreign_files, source.assignments, json); });
    importing->add_option("FILE", foreign_files, "JSON, YAML or a Python script; several are merged")
        ->required();
    with_json(with_set(importing));

    std::vector<std::string> data_parts;
    with_set(command("data", "Print a dataset's rows as Reins reads them",
                     [&] { return data_command(data_parts, source.assignments); }))
        ->add_option("FILE", data_parts, "Files, patterns, folders or hub datasets, as data.train takes them")
        ->required();
    with_model(command("tokenize", R"(Turn lines of {"text"} or {"messages"} into lines of {"ids"})", [&] {
        return tokenize_command(model, chat_template);
    }))->add_option("--template", chat_template, "A file with a chat template, in place of the model's own");
    with_model(command("logprobs", R"(Turn lines of {"text"} or {"ids"} into lines of {"ids", "logprobs"})",
                       [&] { return logprobs_command(model, device); }))
        ->add_option("--device", device, "Where to compute; by default the CPU")
        ->check(CLI::IsMember({"cpu", "cuda"}));
    with_config(command("score",
                        R"(Turn lines of {"prompt", "response"} into lines of {"reward", "rewards"})",
                        [&] { return score_command(source); }));
    with_set(
        with_step(with_run(command(
            "generate", R"(Answer lines of {"prompt"} or {"messages"} with a checkpoint and the reference)",
            [&] { return generate_command(run, step, source.assignments, device); }))))
        ->add_option("--device", device, "Where to compute; by default the CPU")
        ->check(CLI::IsMember({"cpu", "cuda"}));
    DoctorFlags doctor;
    CLI::App* examining = command("doctor", "Check this machine and installation, and say how to mend them",
                                  [&] { return doctor_command(doctor, json); });
    with_json(examining);
    examining->add_flag("--quick", doctor.quick, "Start no ranks, and so try no all-reduce");
    examining->add_option("--timeout", doctor.seconds, "Seconds that the all-reduce may take; by default 180")
        ->check(CLI::PositiveNumber);
    SetupFlags setup;
    CLI::App* fetching = command("setup", "Find or fetch LibTorch, Arrow and math-verify",
                                 [&] { return setup_command(setup); });
    fetching->add_option("--only", setup.only, "One of the three")
        ->check(CLI::IsMember({"torch", "pyarrow", "math-verify"}));
    fetching->add_flag("--cpu", setup.cpu, "Leave out the CUDA libraries, which only a GPU needs");
    fetching->add_option("--python", setup.python, "The Python that fetches them; by default python3");
    command("reference", "Print the settings, metrics, JSON Schema, man page or a shell's completion",
            [&] { return reference_command(page, described(app)); })
        ->add_option("PAGE", page)
        ->required()
        ->check(CLI::IsMember({"settings", "metrics", "schema", "man", "bash", "zsh"}));

    std::vector<std::string> names;
    for (const CLI::App* known : app.get_subcommands({})) names.push_back(known->get_name());
    if (argc > 1 && argv[1][0] != '-' && std::ranges::find(names, argv[1]) == names.end()) {
        const std::string close = nearest(argv[1], names);
        throw InputError("", "There is no command " + std::string(argv[1]) + ".",
                         close.empty() ? "See `reins --help`." : "Did you mean " + close + "?");
    }
    read_paths_as_settings_do(app);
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
    // A limit on file sizes then fails a write, as a full disk does. The ranks inherit this.
    std::signal(SIGXFSZ, SIG_IGN);
    // A run's folder or lock would take the number of a closed standard stream, and be lost on detaching.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
    }
    return reins::exit_status_of([&] { return reins::run_command_line(argc, argv); });
}
