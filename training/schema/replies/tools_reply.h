// What a file of tools offers.
#pragma once

#include <string>
#include <vector>

#include "schema/replies/reply.h"

namespace reins {

struct ListedTool {
    std::string name;
    std::string signature;    // "(a: int, b: int)"
    std::string description;  // the docstring's first paragraph
};
REINS_REPLY(ListedTool);

struct ListedClass {
    std::string name;
    std::vector<ListedTool> tools;
};
REINS_REPLY(ListedClass);

// The reply of `reins tools FILE`.
struct ToolFileReply {
    std::vector<ListedTool> functions;
    std::vector<ListedClass> factories;  // classes with reset(), and dicts of them
    std::vector<std::string> agents;
};
REINS_REPLY(ToolFileReply);

// The configured environment, once its file has been imported.
struct ToolsReply {
    Json schemas = Json::array();  // of every tool that some episode may get, as the chat template reads them
    bool has_reward = false;       // it has get_reward(), or is an agent
    std::vector<std::string> unshared;  // a sentence on each global that the code treats as shared
};

}  // namespace reins
