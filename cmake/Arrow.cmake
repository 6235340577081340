# Imports Arrow C++ with its Parquet reader as reins::arrow. The wheel has no CMake package.

set(REINS_ARROW "" CACHE PATH "The folder of a pyarrow package; by default the private environment's")
set(arrow_root "${REINS_ARROW}")
if(NOT arrow_root)
    file(GLOB arrow_root "${REINS_PYTHON_ENVIRONMENT}/lib/python3*/site-packages/pyarrow")
endif()
file(GLOB arrow_libraries "${arrow_root}/libarrow.so.*" "${arrow_root}/libparquet.so.*")
if(NOT arrow_libraries OR NOT EXISTS "${arrow_root}/include/parquet/arrow/reader.h")
    message(FATAL_ERROR "Arrow was not found in ${REINS_PYTHON_ENVIRONMENT}. Run packaging/build.sh, "
        "or set REINS_ARROW to the folder of a pyarrow package.")
endif()

file(STRINGS ${arrow_root}/include/arrow/util/config.h arrow_version REGEX "^#define ARROW_VERSION_STRING")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" REINS_ARROW_VERSION "${arrow_version}")
list(APPEND REINS_WHEEL_FOLDERS ${arrow_root})

add_library(reins::arrow INTERFACE IMPORTED)
target_include_directories(reins::arrow INTERFACE ${arrow_root}/include)
target_link_libraries(reins::arrow INTERFACE ${arrow_libraries})
