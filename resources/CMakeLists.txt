# The programs look for these in share/reins beside their own folder.
file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
    presets.json adapters/* presets/* prompts/* python/*.py report/*)
foreach(resource ${resources})
    configure_file(${resource} ${CMAKE_BINARY_DIR}/share/reins/${resource} COPYONLY)
endforeach()
# The window shows the manual from where it is installed.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/share/doc/reins)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/docs ${CMAKE_BINARY_DIR}/share/doc/reins/docs SYMBOLIC)
