// `reins doctor` checks whether this machine can train, and `reins setup` fetches missing libraries.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "base/counting.h"
#include "base/libraries/math_verify.h"
#include "base/libraries/private_environment.h"
#include "cli/doctor/self_tests.h"
#include "cli/installation.h"
#include "schema/records/status.h"

namespace reins {
namespace {

const char* finding_level_name(Finding::Level level) {
    return std::array{"ok", "skipped", "warning", "error"}.at(static_cast<size_t>(level));
}

void print_finding(const Finding& finding) {
    const std::string indent = fmt::format("\n{:23}", "");
    std::string text;
    for (const char c : finding.text + (finding.fix.empty() ? "" : "\nTo fix it: " + finding.fix))
        text += c == '\n' ? indent : std::string(1, c);
    std::cout << fmt::format("{:<9}{:<14}{}", finding_level_name(finding.level), finding.name, text)
              << std::endl;
}

Json finding_json(const Finding& finding) {
    return {{"name", finding.name},
            {"level", finding_level_name(finding.level)},
            {"message", finding.text},
            {"fix", finding.fix.empty() ? Json() : Json(finding.fix)},
            {"figures", finding.details}};
}

// True after `reins setup --cpu`, or with the user's own CPU-only torch. A fetch into the private environment
// takes precedence over those locations, but not over an environment variable or the loader's own choice.
bool fetch_would_add_cuda(const LibraryLocation& place) {
    std::error_code ignored;
    const bool takes_precedence =
        place.source == LibraryLocation::Source::Variable ||
        (place.source == LibraryLocation::Source::Loader &&
         !fs::equivalent(place.folder, private_package(libtorch_library()), ignored));
    return !takes_precedence && !cuda_load_error(place).empty();
}

LibraryLocation fetch_and_locate(const Library& library, const LibrarySearch& failed,
                                 const SetupFlags& flags) {
    // A download cannot fix a wrong environment variable or a missing program.
    if (!environment(library.variable.c_str()).empty() || !fs::exists(program_path(library.program)))
        throw InputError({failed.problem});
    const bool is_libtorch = &library == &libtorch_library();
    const bool for_cpu = is_libtorch && flags.cpu;
    const int64_t bytes = for_cpu ? kCpuLibtorchBytes : library.installed_bytes;
    const fs::path folder = private_environment();
    if (const auto free = free_disk_bytes(folder); free && *free < bytes) {
        throw InputError(
            "",
            fmt::format("{} needs about {}, and the disk of {} has {} free.", library.title,
                        format_bytes(bytes), folder.string(), format_bytes(*free)),
            fmt::format("Free some space, or set XDG_CACHE_HOME to a folder on another disk.{}",
                        is_libtorch && !for_cpu ? " Without a GPU, --cpu needs a quarter of that." : ""));
    }
    std::cerr << fmt::format("Fetching {} {}, about {}, into {}.\n", library.title, library.version,
                             format_bytes(bytes), folder.string());
    for_cpu ? fetch_libtorch_for_cpu(flags.python) : fetch_library(library, flags.python);
    const LibrarySearch search = search_library(library);
    if (search.location) return *search.location;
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
         python_finding(), sandbox_finding()});
    const Machine machine = probe_machine(true);
    add(device_findings(machine));
    add(folder_findings());
    if (flags.quick || torch.level != Finding::Level::Ok) {
        add({{"all-reduce",
              flags.quick ? "Skipped because of --quick." : "Skipped because LibTorch is missing.",
              Finding::Level::Skipped}});
    } else {
        add(test_all_reduce(machine, flags.seconds));
        if (findings.back().level == Finding::Level::Ok) add(test_cuda_backend(machine, flags.seconds));
    }

    const int64_t errors = std::ranges::count(findings, Finding::Level::Error, &Finding::level);
    if (as_json) {
        Json checks = Json::array();
        for (const Finding& finding : findings) checks.push_back(finding_json(finding));
        std::cout << to_line({{"ok", errors == 0}, {"checks", checks}});
    } else {
        std::cerr << (errors == 0 ? "This machine can train.\n"
                                  : fmt::format("Fix {} before training here.\n", counted(errors, "error")));
    }
    return errors == 0 ? 0 : 1;
}

int setup_command(const SetupFlags& flags) {
    for (const Library* library : {&libtorch_library(), &arrow_library()}) {
        if (!flags.only.empty() && flags.only != library->package) continue;
        const LibrarySearch search = search_library(*library);
        const bool is_libtorch = library == &libtorch_library();
        const bool is_usable =
            search.location && !(is_libtorch && !flags.cpu && fetch_would_add_cuda(*search.location));
        const LibraryLocation place =
            is_usable ? *search.location : fetch_and_locate(*library, search, flags);
        const bool is_user_provided = place.source == LibraryLocation::Source::Variable ||
                                      place.source == LibraryLocation::Source::Python;
        if (is_user_provided) remember_library(*library, place.folder);
        std::cout << fmt::format("{} {} is in {}{}.{}", library->title, library->version,
                                 place.folder.string(), is_user_provided ? ", which is now remembered" : "",
                                 is_libtorch && !cuda_load_error(place).empty()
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
