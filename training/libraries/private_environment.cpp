#include "libraries/private_environment.h"

#include <fmt/format.h>

#include <stdexcept>

#include "contract/file_lock.h"
#include "libraries/child_process.h"

namespace reins {
namespace {

bool child_succeeds(std::vector<std::string> words) {
    return run_child(std::move(words), ChildOutput::KeptWithErrors).succeeded;
}

// The words that run a pip for the environment, which it makes if need be.
std::vector<std::string> private_pip(const std::string& python) {
    const std::string folder = private_environment();
    const std::string own = private_environment() / "bin" / "python";
    if (child_succeeds({own, "-m", "pip", "--version"})) return {own, "-m", "pip"};
    if (!child_succeeds({python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"})) {
        throw InputError(
            "--python",
            fmt::format("The wheels need Python 3.11 or later, and {} is older or absent.", python),
            "Install one (on Debian, python3-venv), or name another with --python.");
    }
    // A link to an interpreter that has gone would stay, and fail.
    for (std::error_code absent;
         const auto& entry : fs::directory_iterator(fs::path(folder) / "bin", absent)) {
        if (entry.is_symlink() && !entry.exists()) fs::remove(entry);
    }
    if (child_succeeds({python, "-m", "venv", folder})) return {own, "-m", "pip"};
    // Debian keeps a new environment's own pip in a package that only root can install.
    if (child_succeeds({python, "-m", "venv", "--without-pip", folder}) &&
        child_succeeds({python, "-m", "pip", "--python", own, "--version"}))
        return {python, "-m", "pip", "--python", own};
    throw InputError("--python", fmt::format("{} cannot make an environment with pip in {}.", python, folder),
                     "Install python3-venv, or name a Python that has pip with --python.");
}

}  // namespace

fs::path private_environment() {
    return cache_folder() / ("torch-" + libtorch_library().version);
}

fs::path private_package(const Library& library) {
    std::error_code absent;
    for (const auto& python : fs::directory_iterator(private_environment() / "lib", absent)) {
        if (fs::path folder = python.path() / "site-packages" / library.package; fs::exists(folder, absent))
            return folder;
    }
    return {};
}

void fetch_library(const Library& library, const std::string& python) {
    fs::create_directories(private_environment());
    const Descriptor lock = wait_for_lock(private_environment() / "setup.lock");
    std::vector<std::string> words = private_pip(python);
    const std::string wanted = library.package + "==" + library.version;
    words.insert(words.end(), {"install", "--disable-pip-version-check", "--no-compile", wanted});
    if (!run_child(std::move(words), ChildOutput::Shown).succeeded) {
        throw std::runtime_error(fmt::format(
            "pip could not install {}, and says why above. It follows your pip configuration and proxy "
            "variables, and unpacks in TMPDIR. With no network, set PIP_NO_INDEX=1 and PIP_FIND_LINKS to a "
            "folder of wheels.",
            wanted));
    }
}

fs::path remembered_link(const Library& library) {
    return data_folder() / "libraries" / (library.package + "-" + library.version);
}

void remember_library(const Library& library, const fs::path& folder) {
    const fs::path link = remembered_link(library);
    const fs::path target = fs::canonical(folder);
    fs::create_directories(link.parent_path());
    fs::remove(link);
    fs::create_directory_symlink(target, link);
}

}  // namespace reins
