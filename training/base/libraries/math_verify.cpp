#include "base/libraries/math_verify.h"

#include "base/libraries/private_environment.h"
#include "base/process/subprocess.h"

namespace reins {

std::string find_math_verify() {
    if (!private_package({.package = "math_verify"}).empty()) return private_environment() / "bin" / "python";
    if (const auto torch = search_library(libtorch_library()).location; torch && !torch->folder.empty()) {
        std::error_code absent;
        const fs::path packages = fs::weakly_canonical(torch->folder, absent).parent_path();
        const fs::path python = packages.parent_path().parent_path().parent_path() / "bin" / "python";
        if (fs::exists(packages / "math_verify", absent) && fs::exists(python, absent)) return python;
    }
    const char* test =
        "import importlib.util, sys; del sys.path[0]; sys.exit(not importlib.util.find_spec('math_verify'))";
    return run_child({"python3", "-c", test}, ChildOutput::CapturedWithStderr).succeeded ? "python3" : "";
}

std::string math_verify_python() {
    static const std::string python = find_math_verify();
    if (!python.empty()) return python;
    throw InputError("", "The math reward needs the Python library math-verify, which is not installed.",
                     "Run `reins setup --only math-verify`.");
}

void fetch_math_verify(const std::string& python) {
    fetch_library({.package = "math-verify", .version = REINS_MATH_VERIFY_VERSION}, python);
}

}  // namespace reins
