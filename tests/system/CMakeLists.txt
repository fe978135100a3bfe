# Each C file in producers/ is a program that emits ITT events through the upstream static part.
if(TARGET itt_static)
    file(GLOB producers CONFIGURE_DEPENDS producers/*.c)
    foreach(source ${producers})
        get_filename_component(name ${source} NAME_WE)
        add_executable(producer_${name} ${source})
        set_target_properties(producer_${name} PROPERTIES OUTPUT_NAME ${name}
                                                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/producers)
        target_link_libraries(producer_${name} PRIVATE itt_static m)
    endforeach()
endif()

# Debian's own Python, as that is where its pytest is.
add_test(NAME system COMMAND /usr/bin/python3 -m pytest --build=${CMAKE_BINARY_DIR} --numprocesses auto
                             $<$<BOOL:${SEATRACE_SANITIZE}>:--sanitized>
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_EXPAND_LISTS)
