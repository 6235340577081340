# The `cmake --install` layout, and the CPack packages built from it. The programs locate each other and
# share/reins relative to their own path, so the layout is fixed and any prefix works.

foreach(program reins reins-rank reins-parquet)
    if(TARGET ${program})
        install(TARGETS ${program} DESTINATION bin COMPONENT backend)
    endif()
endforeach()
if(TARGET reins-cuda)
    install(TARGETS reins-cuda DESTINATION lib/reins COMPONENT backend)
endif()
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/reins DESTINATION share COMPONENT backend
    PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/reins COMPONENT backend)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/LICENSE
    debian/copyright DESTINATION share/doc/reins COMPONENT backend)

# install_reference(PAGE FILE) installs what `reins reference PAGE` prints, as share/FILE.
function(install_reference page file)
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(GET file FILENAME name)
    set(written ${CMAKE_CURRENT_BINARY_DIR}/${name})
    install(CODE "execute_process(COMMAND [[$<TARGET_FILE:reins>]] reference ${page}
        OUTPUT_FILE [[${written}]] COMMAND_ERROR_IS_FATAL ANY)" COMPONENT backend)
    install(FILES ${written} DESTINATION share/${folder} COMPONENT backend)
endfunction()
install_reference(schema reins/config.schema.json)
install_reference(man man/man1/reins.1)
install_reference(bash bash-completion/completions/reins)
install_reference(zsh zsh/vendor-completions/_reins)

# The TRL callback, shipped as an archive because pip writes into a folder that it installs from.
file(GLOB callback_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/python/*.toml
    ${PROJECT_SOURCE_DIR}/python/reins_watch/*.py ${PROJECT_SOURCE_DIR}/python/reins_watch/py.typed)
list(JOIN callback_files " " callback_files)
set(callback_archive ${CMAKE_CURRENT_BINARY_DIR}/reins-watch.tar.gz)
install(CODE "execute_process(COMMAND [[${CMAKE_COMMAND}]] -E tar czf [[${callback_archive}]] ${callback_files}
    WORKING_DIRECTORY [[${PROJECT_SOURCE_DIR}]] COMMAND_ERROR_IS_FATAL ANY)" COMPONENT backend)
install(FILES ${callback_archive} DESTINATION share/reins COMPONENT backend)

if(REINS_GUI)
    install(TARGETS reins-gui DESTINATION bin COMPONENT window)
    install(FILES desktop/reins-gui.desktop DESTINATION share/applications COMPONENT window)
    install(FILES desktop/reins.svg DESTINATION share/icons/hicolor/scalable/apps COMPONENT window)
    install(FILES desktop/org.example.reins.metainfo.xml DESTINATION share/metainfo COMPONENT window)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME reins)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "run and inspect RLHF jobs")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/per_package.cmake)
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_REINS_BUILD_FOLDER ${PROJECT_BINARY_DIR})
set(CPACK_REINS_ARCHIVE_NAME reins-backend-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_REINS_TORCH_VERSION ${REINS_TORCH_VERSION})

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# The format requires an address. This domain is reserved, and receives no mail.
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "Reins <reins@example.invalid>")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Reins takes a language model from supervised fine-tuning through reward models
to PPO or GRPO, and shows the curves, the generations and each rank's health.

LibTorch is not included. To train on this machine, run \"reins setup\" once.
The window needs no LibTorch for runs on other hosts.")
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${REINS_WHEEL_FOLDERS})
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-venv, bubblewrap (>= 0.7)")
if(REINS_GUI)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", qt6-qpa-plugins")
    string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", fonts-inter, openssh-client")
endif()
include(CPack)
