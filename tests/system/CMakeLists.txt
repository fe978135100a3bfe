# Each C file in producers/ is a program, and each in plugins/ a library, that emits ITT events through the upstream static part.
if(TARGET itt_static)
    file(GLOB producers CONFIGURE_DEPENDS producers/*.c)
    foreach(source ${producers})
        get_filename_component(name ${source} NAME_WE)
        add_executable(producer_${name} ${source})
        set_target_properties(producer_${name} PROPERTIES OUTPUT_NAME ${name}
                                                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/producers)
        target_link_libraries(producer_${name} PRIVATE itt_static m)
        if(name MATCHES "^native")
            target_link_libraries(producer_${name} PRIVATE seatrace)
        endif()
    endforeach()
    file(GLOB plugins CONFIGURE_DEPENDS plugins/*.c)
    foreach(source ${plugins})
        get_filename_component(name ${source} NAME_WE)
        add_library(plugin_${name} MODULE ${source})
        set_target_properties(plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} C_VISIBILITY_PRESET default
                                                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/producers)
        target_link_libraries(plugin_${name} PRIVATE itt_static)
    endforeach()
endif()

foreach(tool write_samples write_requests)
    add_executable(${tool} ../tools/${tool}.c)
    set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/producers)
    target_link_libraries(${tool} PRIVATE sea_storage)
endforeach()

add_subdirectory(sampled)

if(SEATRACE_SANITIZE)
    set(sanitized --sanitized)
endif()
# Debian's own Python, as that is where its pytest is.
add_test(NAME system COMMAND /usr/bin/python3 -m pytest --build=${CMAKE_BINARY_DIR} --numprocesses auto
                             ${sanitized}
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
