if(TARGET reins::torch_cuda)
    reins_library(distributed
        SOURCES accelerator_cuda.cpp collectives.cpp gradients.cpp lockstep.cpp pieces.cpp
        LINK reins_models reins::torch_cuda)
else()
    reins_library(distributed
        SOURCES accelerator_none.cpp collectives.cpp gradients.cpp lockstep.cpp pieces.cpp
        LINK reins_models)
endif()
