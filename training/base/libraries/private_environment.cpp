#include "base/libraries/private_environment.h"

#include <fmt/format.h>

#include <sstream>
#include <stdexcept>

#include "base/files/file_lock.h"
#include "base/process/subprocess.h"

namespace reins {
namespace {

bool child_succeeds(std::vector<std::string> argv) {
    return run_child(std::move(argv), ChildOutput::CapturedWithStderr).succeeded;
}

// The command that runs pip for the private environment. Creates the environment if needed.
std::vector<std::string> private_pip(const std::string& python) {
    const std::string folder = private_environment();
    const std::string venv_python = private_environment() / "bin" / "python";
    if (child_succeeds({venv_python, "-m", "pip", "--version"})) return {venv_python, "-m", "pip"};
    if (!child_succeeds({python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"})) {
        throw InputError(
            "--python",
            fmt::format("The wheels need Python 3.11 or later, and {} is older or missing.", python),
            "Install it (on Debian, python3-venv), or choose another Python with --python.");
    }
    // venv would keep a dangling link to a removed interpreter, and then fail.
    for (std::error_code absent;
         const auto& entry : fs::directory_iterator(fs::path(folder) / "bin", absent)) {
        if (entry.is_symlink() && !entry.exists()) fs::remove(entry);
    }
    if (child_succeeds({python, "-m", "venv", folder})) return {venv_python, "-m", "pip"};
    // On Debian, venv can only add pip if python3-venv is installed, which needs root.
    if (child_succeeds({python, "-m", "venv", "--without-pip", folder}) &&
        child_succeeds({python, "-m", "pip", "--python", venv_python, "--version"}))
        return {python, "-m", "pip", "--python", venv_python};
    throw InputError("--python",
                     fmt::format("{} cannot create an environment with pip in {}.", python, folder),
                     "Install python3-venv, or choose a Python that has pip with --python.");
}

void pip_install(std::vector<std::string> pip, const std::string& requirement,
                 const std::vector<std::string>& flags = {}) {
    pip.insert(pip.end(), {"install", "--disable-pip-version-check", "--no-compile", requirement});
    pip.insert(pip.end(), flags.begin(), flags.end());
    if (run_child(std::move(pip), ChildOutput::Forwarded).succeeded) return;
    throw std::runtime_error(fmt::format(
        "pip could not install {}; see its output above. pip follows your pip configuration and proxy "
        "variables, and unpacks in TMPDIR. With no network, set PIP_NO_INDEX=1 and PIP_FIND_LINKS to a "
        "folder of wheels.",
        requirement));
}

Descriptor lock_private_environment() {
    fs::create_directories(private_environment());
    return wait_for_lock(private_environment() / "setup.lock");
}

// The CPU libraries of a CUDA wheel still link the CUDA runtime and CUPTI, which the wheel pins through the
// extras of cuda-toolkit. Empty if the wheel does not require the toolkit.
std::string cuda_runtime_requirement() {
    const ChildResult result = run_child({private_environment() / "bin" / "python", "-Ic",
                                          "from importlib.metadata import requires\n"
                                          "print(*requires('torch') or [], sep='\\n')"},
                                         ChildOutput::Captured);
    std::istringstream lines(result.output);
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with("cuda-toolkit["))
            return "cuda-toolkit[cudart,cupti" + line.substr(line.find(']'));
    }
    return "";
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
    const Descriptor lock = lock_private_environment();
    pip_install(private_pip(python), library.package + "==" + library.version);
}

void fetch_libtorch_for_cpu(const std::string& python) {
    const Descriptor lock = lock_private_environment();
    const std::vector<std::string> pip = private_pip(python);
    pip_install(pip, libtorch_library().package + "==" + libtorch_library().version, {"--no-deps"});
    if (const std::string runtime = cuda_runtime_requirement(); !runtime.empty())
        pip_install(pip, runtime, {"--no-warn-conflicts"});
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
