# commands/NAME.c defines sea_command_NAME, and that is all it takes to add a command.
sea_sources(commands commands)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c$" "X(\\1)")
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT command_list.h CONTENT "#define SEA_COMMANDS(X) ${commands}\n")

add_executable(seactl)
sea_check_types(seactl)
sea_install(seactl ${CMAKE_INSTALL_BINDIR})
sea_sources(sources . *)
target_sources(seactl PRIVATE ${sources})
target_link_libraries(seactl PRIVATE sea_proto sea_storage_tools)
sea_link_packages(seactl PRIVATE jansson)
