# Fails if a layer includes a header of a layer that it does not use. Every layer runs this before it links.
# Usage: cmake -DFOLDER=path -DALLOWED=prefix,prefix -P CheckIncludes.cmake

string(REPLACE "," "|" allowed_pattern "${ALLOWED}")
string(REPLACE "," ", " allowed_list "${ALLOWED}")
file(GLOB_RECURSE sources ${FOLDER}/*.cpp ${FOLDER}/*.h)
foreach(source ${sources})
    file(STRINGS ${source} includes REGEX "^#include \"[^\"]+/")
    foreach(line IN LISTS includes)
        if(NOT line MATCHES "^#include \"(${allowed_pattern})/" OR line MATCHES "\\.\\./")
            message(SEND_ERROR "${source}: ${line} goes against the layers. This folder may include only: "
                               "${allowed_list}. Move the shared code down into one of those.")
        endif()
    endforeach()
endforeach()
