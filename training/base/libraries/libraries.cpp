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

using Source = LibraryLocation::Source;

constexpr const char* kUserPathVariable = "REINS_USERS_LIBRARY_PATH";
constexpr const char* kCudaModule = "libreins-cuda.so";

std::vector<std::string> loader_variables(const Library& library, const LibraryLocation& location) {
    if (location.source == Source::Loader) return {};
    const std::string user_path = environment("LD_LIBRARY_PATH");
    return {fmt::format("LD_LIBRARY_PATH={}{}{}", (location.folder / library.subfolder).string(),
                        user_path.empty() ? "" : ":", user_path),
            fmt::format("{}={}", kUserPathVariable, user_path)};
}

// Makes the loader resolve the CUDA module as dlopen() would. LD_PRELOAD gets only the file name, since it
// splits a path at spaces.
std::vector<std::string> variables_with_cuda_module(const LibraryLocation& location) {
    std::string path = module_path(kCudaModule).parent_path();
    if (const std::string user_path = environment("LD_LIBRARY_PATH"); !user_path.empty())
        path = user_path + ":" + path;
    if (location.source != Source::Loader)
        path = (location.folder / libtorch_library().subfolder).string() + ":" + path;
    return {"LD_LIBRARY_PATH=" + path, fmt::format("LD_PRELOAD={}", kCudaModule)};
}

// How the dynamic loader would resolve a program's libraries. The program does not run.
struct LoaderTrace {
    std::map<std::string, fs::path> found;
    std::vector<std::string> missing;
    std::string error;  // the first error other than a missing library
};

LoaderTrace trace_loader(const fs::path& program, std::vector<std::string> variables) {
    variables.emplace_back("LD_TRACE_LOADED_OBJECTS=1");
    const ChildResult traced =
        run_child({program}, ChildOutput::CapturedWithStderr, environment_with(variables));
    if (traced.start_error != 0) {
        throw InputError(
            "", fmt::format("{} cannot be started: {}.", program.string(), std::strerror(traced.start_error)),
            "Install Reins again, on a file system that allows running programs.");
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
        } else if (trace.error.empty() && (line.find("' not found") != std::string::npos ||
                                           line.find("error while loading") != std::string::npos)) {
            trace.error = line.substr(std::min(line.size(), program.string().size() + 2));
        }
    }
    return trace;
}

bool is_part_of(const Library& library, const std::string& file) {
    return std::ranges::any_of(library.file_prefixes,
                               [&](const std::string& prefix) { return file.starts_with(prefix); });
}

// Reads the headers, since LibTorch's file names have no version. Empty if the headers are missing.
std::string torch_version_in(const fs::path& folder) {
    for (const char* header :
         {"include/torch/headeronly/version.h", "include/torch/csrc/api/include/torch/version.h"}) {
        std::ifstream tokens(folder / header);
        std::vector<int> parts;
        for (std::string token; parts.size() < 3 && tokens >> token;) {
            if (int part = 0; token.starts_with("TORCH_VERSION_") && tokens >> part) parts.push_back(part);
        }
        if (parts.size() == 3) return fmt::format("{}", fmt::join(parts, "."));
    }
    return "";
}

std::string torch_mismatch(const LibraryLocation& location, const LoaderTrace& trace) {
    const std::string version = torch_version_in(location.folder);
    // A LibTorch on the loader's default path may be installed apart from its headers.
    if (version.empty() && location.source != Source::Loader)
        return "has no headers to read its version from";
    if (!version.empty() && version != REINS_TORCH_VERSION) return "is version " + version;
    constexpr std::string_view runtime = "libcudart.so.";
    constexpr int cuda = REINS_CUDA_VERSION / 1000;
    for (const auto& [name, file] : trace.found) {
        if (cuda > 0 && name.starts_with(runtime) && name.substr(runtime.size()) != std::to_string(cuda))
            return fmt::format("is for CUDA {}, not {}", name.substr(runtime.size()), cuda);
    }
    return "";
}

// Why the program cannot load the library from this location, as a phrase to follow the folder's name. Empty
// if it can. For Source::Loader, also fills in the folder.
std::string load_error(const Library& library, LibraryLocation& location, bool with_cuda = false) {
    std::error_code unreadable;
    if (location.source != Source::Loader) {
        if (!fs::is_directory(location.folder, unreadable)) return "is not a folder";
        if (location.folder.string().find_first_of(":;") != std::string::npos)
            return "has a colon or semicolon in its path, which the loader does not support";
    }
    LoaderTrace trace =
        trace_loader(program_path(library.program),
                     with_cuda ? variables_with_cuda_module(location) : loader_variables(library, location));
    bool is_found = false;
    for (const auto& [name, file] : trace.found) {
        if (!is_part_of(library, name)) continue;
        if (location.folder.empty())
            location.folder =
                library.subfolder.empty() ? file.parent_path() : file.parent_path().parent_path();
        const bool is_from_location =
            location.source == Source::Loader ||
            fs::equivalent(file.parent_path(), location.folder / library.subfolder, unreadable);
        if (!is_from_location) trace.missing.push_back(name);
        is_found = is_found || is_from_location;
    }
    if (is_found && &library == &libtorch_library()) {
        if (std::string mismatch = torch_mismatch(location, trace); !mismatch.empty()) return mismatch;
    }
    if (!trace.missing.empty()) {
        trace.missing.resize(std::min<size_t>(trace.missing.size(), 3));
        return fmt::format("lacks {}", fmt::join(trace.missing, ", "));
    }
    return trace.error.empty() ? "" : fmt::format("does not load ({})", trace.error);
}

// Locates the package without importing it, which would take seconds. Ignores the working folder.
fs::path system_python_package(const Library& library) {
    const ChildResult result = run_child({"python3", "-c",
                                          "import sys; sys.path = [p for p in sys.path if p]\n"
                                          "from importlib.util import find_spec\n"
                                          "print(end='\\0' + find_spec(sys.argv[1]).origin + '\\0')",
                                          library.package},
                                         ChildOutput::CapturedWithStderr);
    const size_t start = result.output.find('\0');
    if (start == std::string::npos) return {};
    return fs::path(result.output.substr(start + 1, result.output.rfind('\0') - start - 1)).parent_path();
}

fs::path folder_at(Source source, const Library& library) {
    std::error_code absent;
    if (source == Source::Private) return private_package(library);
    if (source == Source::Remembered) return fs::read_symlink(remembered_link(library), absent);
    return source == Source::Python ? system_python_package(library) : fs::path();
}

LibraryLocation locate_library(const Library& library) {
    std::error_code unreadable;
    if (!fs::exists(program_path(library.program), unreadable)) {
        throw InputError("",
                         fmt::format("{} needs {}, and this Reins was built without it.", library.purpose,
                                     library.program),
                         "Use another host, or install a complete build of Reins here.");
    }
    const std::string need = fmt::format("{} needs {} {}", library.purpose, library.title, library.version);
    if (const std::string named = environment(library.variable.c_str()); !named.empty()) {
        LibraryLocation location{Source::Variable, fs::absolute(named)};
        const std::string reason = load_error(library, location);
        if (reason.empty()) return location;
        throw InputError(
            "", fmt::format("{}, but {} is set to {}, which {}.", need, library.variable, named, reason),
            fmt::format("Set it to the folder of the Python package {} {}, or unset it and run "
                        "`reins setup`.",
                        library.package, library.version));
    }
    std::string rejections;
    for (const Source source : {Source::Loader, Source::Private, Source::Remembered, Source::Python}) {
        LibraryLocation location{source, folder_at(source, library)};
        if (source != Source::Loader && location.folder.empty()) continue;
        const std::string reason = load_error(library, location);
        if (reason.empty()) return location;
        const std::string sentence = fmt::format(" {} {}.", location.folder.string(), reason);
        if (!location.folder.empty() && rejections.find(sentence) == std::string::npos)
            rejections += sentence;
    }
    throw InputError("", fmt::format("{}, which was not found.{}", need, rejections),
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
                                 .file_prefixes = {"libtorch", "libc10"},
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
                                 .file_prefixes = {"libarrow", "libparquet"},
                                 .installed_bytes = 200'000'000};
    return library;
}

LibrarySearch search_library(const Library& library) {
    try {
        return {locate_library(library)};
    } catch (const InputError& error) {
        return {std::nullopt, error.problems().front()};
    }
}

std::string cuda_load_error(const LibraryLocation& libtorch) {
    // A module from REINS_CUDA_MODULE brings its own libraries.
    if (!environment("REINS_CUDA_MODULE").empty() || !fs::exists(module_path(kCudaModule))) return "";
    LibraryLocation location = libtorch;
    return load_error(libtorch_library(), location, true);
}

std::vector<std::string> environment_for(const Library& library) {
    static std::mutex guard;
    static std::map<std::string, LibraryLocation> known;
    const std::scoped_lock lock(guard);
    if (!known.contains(library.title)) known.emplace(library.title, locate_library(library));
    std::vector<std::string> variables = loader_variables(library, known.at(library.title));
    // NVIDIA's containers set this to 1, which would run float32 matmuls in TF32 (10 mantissa bits).
    variables.emplace_back("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE=0");
    return environment_with(variables);
}

void restore_library_path() {
    if (std::getenv(kUserPathVariable) == nullptr) return;
    const std::string user_path = environment(kUserPathVariable);
    user_path.empty() ? ::unsetenv("LD_LIBRARY_PATH") : ::setenv("LD_LIBRARY_PATH", user_path.c_str(), 1);
    ::unsetenv(kUserPathVariable);
}

}  // namespace reins
