include(GNUInstallDirs)

install(TARGETS weir)
install(FILES packaging/weir.service DESTINATION lib/systemd/system)
install(FILES README.md CHANGELOG.md LICENSE THIRD_PARTY_NOTICES.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS)
install(DIRECTORY packaging/monitoring DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging)
install(FILES packaging/config.yaml packaging/environment
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

install(CODE "execute_process(
  COMMAND \"${PROJECT_SOURCE_DIR}/packaging/man-page.sh\" \"$<TARGET_FILE:weir>\"
  OUTPUT_FILE \"${PROJECT_BINARY_DIR}/weir.1\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${PROJECT_BINARY_DIR}/weir.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
