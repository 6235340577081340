reins_library(generation
    SOURCES generate.cpp kv_cache.cpp sampling.cpp
    LINK reins_models)
