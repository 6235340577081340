// reins-rank: one training process, or a server for log-probabilities, rewards or responses. `reins` starts
// it.
#include "base/libraries/libraries.h"
#include "base/problem.h"
#include "engine/trainer/commands/generate.h"
#include "engine/trainer/commands/kernel_commands.h"
#include "engine/trainer/commands/serve.h"
#include "engine/trainer/process.h"
#include "schema/ranks/backend_rules.h"

int main(int argc, char** argv) {
    using namespace reins;
    const std::vector<std::string_view> arguments(argv + 1, argv + argc);
    restore_library_path();
    return exit_status_of([&] {
        check_requested_kernels();
        if (arguments.size() == 1 && arguments[0] == "train") {
            run_rank_process();
        } else if (arguments.size() == 2 && (arguments[0] == "logprobs" || arguments[0] == "score")) {
            serve_on_device(Json::parse(arguments[1]).get<Launch>(),
                            arguments[0] == "logprobs" ? serve_logprobs : serve_scores);
        } else if (arguments.size() == 2 && arguments[0] == "generate") {
            serve_on_device(Json::parse(arguments[1]).get<Launch>(), serve_generations);
        } else if (arguments.size() == 2 && arguments[0] == "compare") {
            return print_comparisons(Json::parse(arguments[1])) ? 0 : 1;
        } else if (arguments.size() == 2 && arguments[0] == "time-attention") {
            print_attention_seconds(Json::parse(arguments[1]));
        } else {
            throw InputError("", "reins-rank is started by `reins`.", "See `reins --help`.");
        }
        return 0;
    });
}
