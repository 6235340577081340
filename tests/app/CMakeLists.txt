reins_test(app SOURCES attach_test.cpp draft_test.cpp main.cpp models_test.cpp splits_test.cpp
    sample_table_test.cpp
    LINK reins_app Qt6::Network)
target_sources(test_app PRIVATE curves_test.cpp)
if(TARGET reins-rank)
    add_dependencies(test_app reins reins-rank)
endif()
