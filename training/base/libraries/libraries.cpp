#include "base/libraries/libraries.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

#include "base/libraries/private_environment.h"
#include "base/process/subprocess.h"

namespace reins {
namespace {

using Source = LibraryPlace::Source;

constexpr const char* kUsersPathVariable = "REINS_USERS_LIBRARY_PATH";
constexpr const char* kCudaModule = "libreins-cuda.so";

std::vector<std::string> loader_variables(const Library& library, const LibraryPlace& place) {
    if (place.source == Source::Loader) return {};
    const std::string users = environment("LD_LIBRARY_PATH");
    return {fmt::format("LD_LIBRARY_PATH={}{}{}", (place.folder / library.subfolder).string(),
                        users.empty() ? "" : ":", users),
            fmt::format("{}={}", kUsersPathVariable, users)};
}

// The loader then takes the module as dlopen() would. It goes by name, since LD_PRELOAD splits a path at
// spaces.
std::vector<std::string> variables_with_cuda_module(const LibraryPlace& place) {
    std::string path = module_path(kCudaModule).parent_path();
    if (const std::string users = environment("LD_LIBRARY_PATH"); !users.empty()) path = users + ":" + path;
    if (place.source != Source::Loader)
        path = (place.folder / libtorch_library().subfolder).string() + ":" + path;
    return {"LD_LIBRARY_PATH=" + path, fmt::format("LD_PRELOAD={}", kCudaModule)};
}

// What the dynamic loader would do with a program, which does not run.
struct LoaderTrace {
    std::map<std::string, fs::path> found;
    std::vector<std::string> missing;
    std::string complaint;  // its first other objection
};

LoaderTrace trace_loader(const fs::path& program, std::vector<std::string> variables) {
    variables.emplace_back("LD_TRACE_LOADED_OBJECTS=1");
    const ChildResult traced = run_child({program}, ChildOutput::KeptWithErrors, environment_with(variables));
    if (traced.start_error != 0) {
        throw InputError(
            "", fmt::format("{} cannot be started: {}.", program.string(), std::strerror(traced.start_error)),
            "Install Reins again, on a disk that lets programs run.");
    }
    LoaderTrace trace;
    std::istringstream lines(traced.output);
    for (std::string line; std::getline(lines, line);) {
        const size_t arrow = line.find(" => ");
        if (line.starts_with('\t') && arrow != std::string::npos) {
            const std::string name = line.substr(1, arrow - 1);
            const std::string target = line.substr(arrow + 4);
            if (target != "not found") {
                trace.found[name] = target.substr(0, target.rfind(" (0x"));
            } else if (std::ranges::find(trace.missing, name) == trace.missing.end()) {
                trace.missing.push_back(name);
            }
        } else if (trace.complaint.empty() && (line.find("' not found") != std::string::npos ||
                                               line.find("error while loading") != std::string::npos)) {
            trace.complaint = line.substr(std::min(line.size(), program.string().size() + 2));
        }
    }
    return trace;
}

bool is_part_of(const Library& library, const std::string& file) {
    return std::ranges::any_of(library.stems,
                               [&](const std::string& stem) { return file.starts_with(stem); });
}

// LibTorch's files have no version in their names. Empty if the headers are not there.
std::string torch_version_in(const fs::path& folder) {
    for (const char* header :
         {"include/torch/headeronly/version.h", "include/torch/csrc/api/include/torch/version.h"}) {
        std::ifstream words(folder / header);
        std::vector<int> parts;
        for (std::string word; parts.size() < 3 && words >> word;) {
            if (int part = 0; word.starts_with("TORCH_VERSION_") && words >> part) parts.push_back(part);
        }
        if (parts.size() == 3) return fmt::format("{}", fmt::join(parts, "."));
    }
    return "";
}

std::string torch_mismatch(const LibraryPlace& place, const LoaderTrace& trace) {
    const std::string version = torch_version_in(place.folder);
    // One that the loader finds by itself may lie apart from its headers.
    if (version.empty() && place.source != Source::Loader) return "has no headers that tell its version";
    if (!version.empty() && version != REINS_TORCH_VERSION) return "is version " + version;
    constexpr std::string_view runtime = "libcudart.so.";
    constexpr int cuda = REINS_CUDA_VERSION / 1000;
    for (const auto& [name, file] : trace.found) {
        if (cuda > 0 && name.starts_with(runtime) && name.substr(runtime.size()) != std::to_string(cuda))
            return fmt::format("is for CUDA {}, not {}", name.substr(runtime.size()), cuda);
    }
    return "";
}

// Why the program cannot run on what is there, to follow the folder's name; empty if it can. For the loader's
// own choice, it fills the folder in.
std::string objection_to(const Library& library, LibraryPlace& place, bool with_cuda = false) {
    std::error_code unreadable;
    if (place.source != Source::Loader) {
        if (!fs::is_directory(place.folder, unreadable)) return "is no folder";
        if (place.folder.string().find_first_of(":;") != std::string::npos)
            return "has a colon or semicolon in its path, which the loader cannot take";
    }
    LoaderTrace trace =
        trace_loader(program_path(library.program),
                     with_cuda ? variables_with_cuda_module(place) : loader_variables(library, place));
    bool is_there = false;
    for (const auto& [name, file] : trace.found) {
        if (!is_part_of(library, name)) continue;
        if (place.folder.empty())
            place.folder = library.subfolder.empty() ? file.parent_path() : file.parent_path().parent_path();
        const bool is_from_there =
            place.source == Source::Loader ||
            fs::equivalent(file.parent_path(), place.folder / library.subfolder, unreadable);
        if (!is_from_there) trace.missing.push_back(name);
        is_there = is_there || is_from_there;
    }
    if (is_there && &library == &libtorch_library()) {
        if (std::string mismatch = torch_mismatch(place, trace); !mismatch.empty()) return mismatch;
    }
    if (!trace.missing.empty()) {
        trace.missing.resize(std::min<size_t>(trace.missing.size(), 3));
        return fmt::format("lacks {}", fmt::join(trace.missing, ", "));
    }
    return trace.complaint.empty() ? "" : fmt::format("does not load ({})", trace.complaint);
}

// It is not imported, which would take seconds, and nothing in the working folder counts.
fs::path package_of_python(const Library& library) {
    const ChildResult asked = run_child({"python3", "-c",
                                         "import sys; sys.path = [p for p in sys.path if p]\n"
                                         "from importlib.util import find_spec\n"
                                         "print(end='\\0' + find_spec(sys.argv[1]).origin + '\\0')",
                                         library.package},
                                        ChildOutput::KeptWithErrors);
    const size_t start = asked.output.find('\0');
    if (start == std::string::npos) return {};
    return fs::path(asked.output.substr(start + 1, asked.output.rfind('\0') - start - 1)).parent_path();
}

fs::path folder_at(Source source, const Library& library) {
    std::error_code absent;
    if (source == Source::Private) return private_package(library);
    if (source == Source::Remembered) return fs::read_symlink(remembered_link(library), absent);
    return source == Source::Python ? package_of_python(library) : fs::path();
}

LibraryPlace place_of(const Library& library) {
    std::error_code unreadable;
    if (!fs::exists(program_path(library.program), unreadable)) {
        throw InputError("",
                         fmt::format("{} needs {}, and this Reins was built without it.", library.purpose,
                                     library.program),
                         "Use another host, or install a whole build of Reins here.");
    }
    const std::string need = fmt::format("{} needs {} {}", library.purpose, library.title, library.version);
    if (const std::string named = environment(library.variable.c_str()); !named.empty()) {
        LibraryPlace place{Source::Variable, fs::absolute(named)};
        const std::string objection = objection_to(library, place);
        if (objection.empty()) return place;
        throw InputError(
            "", fmt::format("{}, but {} names {}, which {}.", need, library.variable, named, objection),
            fmt::format("Set it to the folder of the Python package {} {}, or unset it and run "
                        "`reins setup`.",
                        library.package, library.version));
    }
    std::string refused;
    for (const Source source : {Source::Loader, Source::Private, Source::Remembered, Source::Python}) {
        LibraryPlace place{source, folder_at(source, library)};
        if (source != Source::Loader && place.folder.empty()) continue;
        const std::string objection = objection_to(library, place);
        if (objection.empty()) return place;
        const std::string sentence = fmt::format(" {} {}.", place.folder.string(), objection);
        if (!place.folder.empty() && refused.find(sentence) == std::string::npos) refused += sentence;
    }
    throw InputError("", fmt::format("{}, which was not found.{}", need, refused),
                     fmt::format("Run `reins setup` to fetch it, or set {} to the folder of the Python "
                                 "package {} {}.",
                                 library.variable, library.package, library.version));
}

}  // namespace

const Library& libtorch_library() {
    static const Library library{.title = "LibTorch",
                                 .package = "torch",
                                 .version = REINS_TORCH_VERSION,
                                 .variable = "REINS_LIBTORCH",
                                 .program = "reins-rank",
                                 .purpose = "Training",
                                 .subfolder = "lib",
                                 .stems = {"libtorch", "libc10"},
                                 .installed_bytes = 5'000'000'000};
    return library;
}

const Library& arrow_library() {
    static const Library library{.title = "Arrow",
                                 .package = "pyarrow",
                                 .version = REINS_ARROW_VERSION,
                                 .variable = "REINS_ARROW",
                                 .program = "reins-parquet",
                                 .purpose = "Reading Parquet",
                                 .stems = {"libarrow", "libparquet"},
                                 .installed_bytes = 200'000'000};
    return library;
}

LibrarySearch search_library(const Library& library) {
    try {
        return {place_of(library)};
    } catch (const InputError& error) {
        return {std::nullopt, error.problems().front()};
    }
}

std::string cuda_objection(const LibraryPlace& libtorch) {
    // A module that the variable names brings its own libraries.
    if (!environment("REINS_CUDA_MODULE").empty() || !fs::exists(module_path(kCudaModule))) return "";
    LibraryPlace place = libtorch;
    return objection_to(libtorch_library(), place, true);
}

std::vector<std::string> environment_for(const Library& library) {
    static std::mutex guard;
    static std::map<std::string, LibraryPlace> known;
    const std::scoped_lock held(guard);
    if (!known.contains(library.title)) known.emplace(library.title, place_of(library));
    std::vector<std::string> variables = loader_variables(library, known.at(library.title));
    // NVIDIA's containers set this to 1, which would round float32 products to 10 bits.
    variables.emplace_back("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE=0");
    return environment_with(variables);
}

void restore_library_path() {
    if (std::getenv(kUsersPathVariable) == nullptr) return;
    const std::string users = environment(kUsersPathVariable);
    users.empty() ? ::unsetenv("LD_LIBRARY_PATH") : ::setenv("LD_LIBRARY_PATH", users.c_str(), 1);
    ::unsetenv(kUsersPathVariable);
}

}  // namespace reins
