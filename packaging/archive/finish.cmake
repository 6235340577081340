# CPack runs this on the archive's files, before it packs them.
execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/carry_libraries.sh ${CPACK_TEMPORARY_DIRECTORY}
    ${CPACK_PACKAGE_VERSION} ${CPACK_REINS_TORCH_VERSION} COMMAND_ERROR_IS_FATAL ANY)
