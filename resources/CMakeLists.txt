# The programs look for these in share/reins beside their own folder.
file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
    presets.json adapters/* presets/* prompts/* python/*.py report/*)
foreach(resource ${resources})
    configure_file(${resource} ${CMAKE_BINARY_DIR}/share/reins/${resource} COPYONLY)
endforeach()
