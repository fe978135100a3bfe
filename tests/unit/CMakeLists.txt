# Each test_*.c is a program. It links the libraries of the folders whose headers it includes: daemon/session/ is
# sea_daemon_session, formats/import/ is sea_import, and analysis/ is sea_analysis.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(STRINGS ${source} includes REGEX "^#include \"")
    foreach(include ${includes})
        string(REGEX MATCH "\"([a-z]+)/([a-z]+)" folders "${include}")
        foreach(library sea_${CMAKE_MATCH_1}_${CMAKE_MATCH_2} sea_${CMAKE_MATCH_2} sea_${CMAKE_MATCH_1})
            if(TARGET ${library})
                target_link_libraries(${name} PRIVATE ${library})
                break()
            endif()
        endforeach()
    endforeach()
    target_link_libraries(${name} PRIVATE sea_base)
    sea_link_packages(${name} PRIVATE check)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# The collector and the daemon's reader in one process, so that TSan sees both sides of a ring.
if(NOT SEATRACE_SANITIZE)
    get_target_property(collector_sources seatrace-objects SOURCES) # and not its objects, which TSan cannot see into
    list(APPEND collector_sources ${CMAKE_SOURCE_DIR}/client/collector/core/linux/thread.c)
    add_executable(ring_race ring_race.c ${collector_sources} ${CMAKE_SOURCE_DIR}/daemon/producers/ring/reader.c
                             ${CMAKE_SOURCE_DIR}/daemon/producers/ring/definitions.c ${CMAKE_SOURCE_DIR}/base/memory.c
                             ${CMAKE_SOURCE_DIR}/base/error.c ${CMAKE_SOURCE_DIR}/base/text.c)
    target_compile_options(ring_race PRIVATE -fsanitize=thread -O1)
    target_link_options(ring_race PRIVATE -fsanitize=thread)
    sea_link_packages(ring_race PRIVATE check libutf8proc)
    # GCC's TSan cannot cope with the address randomisation of newer kernels.
    add_test(NAME ring_race COMMAND setarch -R $<TARGET_FILE:ring_race>)
endif()
