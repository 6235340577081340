# cmake/CheckIncludes.cmake accepts an include of a lower layer, and rejects an include of a higher one.

set(root ${CMAKE_CURRENT_BINARY_DIR}/layer-includes)
file(REMOVE_RECURSE ${root})

# Checks a layer `lower` or `upper` that has one file, with one include.
function(expect outcome layer file included)
    set(allowed lower)
    if(layer STREQUAL upper)
        set(allowed upper,lower)
    endif()
    file(WRITE ${root}/${layer}/${file} "#include <vector>\n\n#include \"${included}\"\n")
    execute_process(RESULT_VARIABLE status ERROR_VARIABLE errors
        COMMAND ${CMAKE_COMMAND} -DFOLDER=${root}/${layer} -DALLOWED=${allowed}
                -P ${CMAKE_CURRENT_LIST_DIR}/../../cmake/CheckIncludes.cmake)
    file(REMOVE_RECURSE ${root})
    string(FIND "${errors}" "${included}" position)
    if(outcome STREQUAL accepted AND NOT status EQUAL 0)
        message(SEND_ERROR "${layer}/${file} may include ${included}, but the check rejected it: ${errors}")
    elseif(outcome STREQUAL rejected AND (status EQUAL 0 OR position EQUAL -1))
        message(SEND_ERROR "${layer}/${file} may not include ${included}, but the check did not report it.")
    endif()
endfunction()

expect(accepted upper a.cpp lower/b.h)
expect(accepted upper a.cpp upper/a.h)
expect(rejected lower b.cpp upper/a.h)
expect(rejected lower topic/b.h upper/a.h)
expect(rejected lower b.cpp lower/../upper/a.h)
expect(rejected lower b.cpp lower_case/a.h)
