reins_library(vitals
    SOURCES main_stack.cpp nvml.cpp
    LINK reins_contract
    PRIVATE_LINK fmt::fmt PkgConfig::LIBDW ${CMAKE_DL_LIBS})
