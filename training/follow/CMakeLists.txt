reins_library(follow
    SOURCES follow_service.cpp followed_run.cpp record_cursor.cpp run_socket.cpp
    LINK reins_contract
    PRIVATE_LINK fmt::fmt)
