reins_torch_library(algorithms
    SOURCES adamw.cpp algorithm.cpp controls.cpp ppo.cpp
    LINK reins_contract)
