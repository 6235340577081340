reins_library(contract
    SOURCES files.cpp json.cpp problem.cpp
    LINK nlohmann_json::nlohmann_json
    PRIVATE_LINK fmt::fmt yaml-cpp)
