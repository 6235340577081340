// doctor and setup: whether this machine can train, and fetching the libraries that it lacks.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "base/counting.h"
#include "base/libraries/math_verify.h"
#include "base/libraries/private_environment.h"
#include "cli/doctor/trials.h"
#include "cli/installation.h"
#include "schema/records/status.h"

namespace reins {
namespace {

const char* level_word(Finding::Level level) {
    return std::array{"ok", "skipped", "warning", "error"}.at(static_cast<size_t>(level));
}

void print_finding(const Finding& finding) {
    const std::string indent = fmt::format("\n{:23}", "");
    std::string text;
    for (const char letter : finding.text + (finding.fix.empty() ? "" : "\nTo mend it: " + finding.fix))
        text += letter == '\n' ? indent : std::string(1, letter);
    std::cout << fmt::format("{:<9}{:<14}{}", level_word(finding.level), finding.name, text) << std::endl;
}

Json finding_json(const Finding& finding) {
    return {{"name", finding.name},
            {"level", level_word(finding.level)},
            {"message", finding.text},
            {"fix", finding.fix.empty() ? Json() : Json(finding.fix)},
            {"figures", finding.figures}};
}

// After `reins setup --cpu`, or with the user's own torch for the CPU. The private environment comes before
// the places that have it so, but not before a variable or the loader's own choice.
bool fetch_would_add_cuda(const LibraryPlace& place) {
    std::error_code absent;
    const bool stays_first = place.source == LibraryPlace::Source::Variable ||
                             (place.source == LibraryPlace::Source::Loader &&
                              !fs::equivalent(place.folder, private_package(libtorch_library()), absent));
    return !stays_first && !cuda_objection(place).empty();
}

LibraryPlace fetched(const Library& library, const LibrarySearch& failed, const SetupFlags& flags) {
    // No download mends a variable, or a build.
    if (!environment(library.variable.c_str()).empty() || !fs::exists(program_path(library.program)))
        throw InputError({failed.problem});
    const bool is_libtorch = &library == &libtorch_library();
    const bool for_cpu = is_libtorch && flags.cpu;
    const int64_t bytes = for_cpu ? kCpuLibtorchBytes : library.installed_bytes;
    const fs::path folder = private_environment();
    if (const auto free = free_disk_bytes(folder); free && *free < bytes) {
        throw InputError(
            "",
            fmt::format("{} takes about {}, and the disk of {} has {} free.", library.title,
                        format_bytes(bytes), folder.string(), format_bytes(*free)),
            fmt::format("Make room, or set XDG_CACHE_HOME to a folder on another disk.{}",
                        is_libtorch && !for_cpu ? " With no GPU, --cpu takes a quarter of that." : ""));
    }
    std::cerr << fmt::format("Fetching {} {}, about {}, into {}.\n", library.title, library.version,
                             format_bytes(bytes), folder.string());
    for_cpu ? fetch_libtorch_for_cpu(flags.python) : fetch_library(library, flags.python);
    const LibrarySearch search = search_library(library);
    if (search.place) return *search.place;
    throw std::runtime_error(
        fmt::format("{} Remove {}, and try again with a pip index that has the usual {}.",
                    search.problem.message, folder.string(), library.package));
}

}  // namespace

int doctor_command(const DoctorFlags& flags, bool as_json) {
    std::vector<Finding> findings;
    const auto add = [&](const std::vector<Finding>& more) {
        findings.insert(findings.end(), more.begin(), more.end());
        if (!as_json) std::for_each(more.begin(), more.end(), print_finding);
    };
    const Finding torch = library_finding(libtorch_library(), Finding::Level::Error);
    add({version_finding(), torch, library_finding(arrow_library(), Finding::Level::Warning),
         python_finding()});
    const Machine machine = probe_machine(true);
    add(device_findings(machine));
    add(folder_findings());
    if (flags.quick || torch.level != Finding::Level::Ok) {
        add({{"all-reduce", flags.quick ? "Not tried, by --quick." : "Not tried, with no LibTorch.",
              Finding::Level::Skipped}});
    } else {
        add(try_all_reduce(machine, flags.seconds));
        if (findings.back().level == Finding::Level::Ok) add(try_cuda_backend(machine, flags.seconds));
    }

    const int64_t errors = std::ranges::count(findings, Finding::Level::Error, &Finding::level);
    if (as_json) {
        Json checks = Json::array();
        for (const Finding& finding : findings) checks.push_back(finding_json(finding));
        std::cout << to_line({{"ok", errors == 0}, {"checks", checks}});
    } else {
        std::cerr << (errors == 0 ? "This machine can train.\n"
                                  : fmt::format("Mend {} before training here.\n", counted(errors, "error")));
    }
    return errors == 0 ? 0 : 1;
}

int setup_command(const SetupFlags& flags) {
    for (const Library* library : {&libtorch_library(), &arrow_library()}) {
        if (!flags.only.empty() && flags.only != library->package) continue;
        const LibrarySearch search = search_library(*library);
        const bool is_libtorch = library == &libtorch_library();
        const bool serves =
            search.place && !(is_libtorch && !flags.cpu && fetch_would_add_cuda(*search.place));
        const LibraryPlace place = serves ? *search.place : fetched(*library, search, flags);
        const bool is_the_users =
            place.source == LibraryPlace::Source::Variable || place.source == LibraryPlace::Source::Python;
        if (is_the_users) remember_library(*library, place.folder);
        std::cout << fmt::format("{} {} is in {}{}.{}", library->title, library->version,
                                 place.folder.string(), is_the_users ? ", which is now remembered" : "",
                                 is_libtorch && !cuda_objection(place).empty()
                                     ? " It has no CUDA libraries, so runs use the CPU."
                                     : "")
                  << std::endl;
    }
    if (!flags.only.empty() && flags.only != "math-verify") return 0;
    std::string python = find_math_verify();
    if (python.empty()) {
        fetch_math_verify(flags.python);
        python = find_math_verify();
    }
    std::cout << fmt::format("math-verify is installed for {}.", python) << std::endl;
    return 0;
}

}  // namespace reins
