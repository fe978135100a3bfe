# commands/SECTION/NAME.c defines sea_command_NAME, and that is all it takes to add a command.
sea_source_tree(commands commands)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c$" "X(\\1)")
list(SORT commands)
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT command_list.h CONTENT "#define SEA_COMMANDS(X) ${commands}\n")

sea_source_tree(sources .)
if(SEATRACE_VIEWER)
    list(FILTER sources EXCLUDE REGEX /view/absent.c$)
else()
    list(FILTER sources EXCLUDE REGEX "/view/(api/)?[^/]*$")
    list(APPEND sources view/absent.c view/html_format.c)
endif()
add_executable(seactl ${sources})
sea_check_types(seactl)
sea_install(seactl ${CMAKE_INSTALL_BINDIR})
target_link_libraries(seactl PRIVATE sea_options sea_import sea_export m)
if(NOT SEATRACE_VIEWER)
    return()
endif()
sea_link_packages(seactl PRIVATE libevent_core libevent_extra)

# The viewer's page is part of the program.
file(GLOB_RECURSE assets CONFIGURE_DEPENDS ../viewer/*.js ../viewer/*.css ../viewer/*.html ../viewer/*.svg)
add_custom_command(OUTPUT assets.c DEPENDS ${assets} view/embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${assets}" -DROOT=${CMAKE_CURRENT_SOURCE_DIR}/../viewer -DOUTPUT=assets.c
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/view/embed.cmake)
target_sources(seactl PRIVATE assets.c)
