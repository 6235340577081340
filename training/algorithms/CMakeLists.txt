reins_library(algorithms
    SOURCES adamw.cpp algorithm.cpp controls.cpp ppo.cpp
    LINK reins_contract reins::torch)
