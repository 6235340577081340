# CPack reads this once for each package.

if(CPACK_GENERATOR STREQUAL "DEB")
    set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/finish.cmake)
else()
    set(CPACK_PACKAGE_FILE_NAME ${CPACK_REINS_ARCHIVE_NAME})
    set(CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_REINS_BUILD_FOLDER};Reins;backend;/")
    set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/archive/finish.cmake)
endif()
