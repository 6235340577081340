reins_library(queue
    SOURCES entries.cpp occupancy.cpp snapshots.cpp sweep.cpp turn.cpp waiters.cpp
    LINK reins_contract
    PRIVATE_LINK reins_hub reins_preflight reins_remote reins_vitals fmt::fmt)
