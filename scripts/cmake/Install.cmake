# What pip or `cmake --install` puts in place, and the Debian package that CPack makes of the latter.

set(resources ${PROJECT_SOURCE_DIR}/resources)
# Libraries outside the system's folders, such as conda's, are found where they were at build time.
set_target_properties(fxlens PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
    install(TARGETS fxlens DESTINATION fxlens_program)
    install(FILES ${resources}/install/launcher.py DESTINATION fxlens_program RENAME __init__.py)
    return()
endif()

include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR})

add_custom_command(OUTPUT ${CMAKE_BINARY_DIR}/fxlens.1.gz
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/write-man-page $<TARGET_FILE:fxlens> ${CMAKE_BINARY_DIR}/fxlens.1.gz
    DEPENDS fxlens ${PROJECT_SOURCE_DIR}/scripts/write-man-page ${resources}/install/fxlens.1.in)
add_custom_target(installables ALL DEPENDS fxlens ${CMAKE_BINARY_DIR}/fxlens.1.gz)

install(TARGETS fxlens)
install(FILES ${CMAKE_BINARY_DIR}/fxlens.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${resources}/install/fxlens.desktop DESTINATION ${data}/applications)
install(FILES ${resources}/install/fxlens.xml DESTINATION ${data}/mime/packages)
install(FILES ${resources}/install/fxlens.bash DESTINATION ${data}/bash-completion/completions RENAME fxlens)
install(FILES ${resources}/install/_fxlens DESTINATION ${data}/zsh/vendor-completions)
install(FILES ${resources}/icons/fxlens.svg DESTINATION ${data}/icons/hicolor/scalable/apps)
install(DIRECTORY ${resources}/samples DESTINATION ${data}/fxlens)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The fxlens authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "inspector for PyTorch model graphs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Opens the dumps of torch.compile, torch.export and DTensor, and shows their\nstructure, cycles, devices, memory, sharding, graph breaks and fusion.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps cannot see what is loaded at run time: Qt's platform and SVG plugins, and the fonts.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, libqt6svg6, fonts-inter, fonts-dejavu-core")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS graphviz)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "qt6-wayland, fonts-noto-core, fonts-noto-cjk")
include(CPack)
