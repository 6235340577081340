reins_test(app
    SOURCES attach_test.cpp curves_test.cpp draft_test.cpp end_notices_test.cpp main.cpp models_test.cpp
            sample_table_test.cpp splits_test.cpp
    LINK reins_app Qt6::DBus Qt6::Network)
if(TARGET reins-rank)
    add_dependencies(test_app reins reins-rank)
endif()
