# The type check, for the product's source. Tests do without it.
function(sea_check_types target)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wno-missing-field-initializers
                                             $<$<BOOL:${SEATRACE_WERROR}>:-Werror>)
endfunction()

# Sets `out` to the C files that lie directly in the given folders.
function(sea_sources out)
    list(TRANSFORM ARGN APPEND /*.c)
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Sets `out` to the C files anywhere below the given folders, except in the folders of other operating systems.
function(sea_source_tree out)
    list(TRANSFORM ARGN APPEND /*.c)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
    set(others linux windows)
    list(REMOVE_ITEM others ${SEATRACE_OS})
    list(FILTER sources EXCLUDE REGEX "(^|/)${others}/")
    list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
    set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Makes a static library of the C files below the given folders.
function(sea_library target)
    sea_source_tree(sources ${ARGN})
    add_library(${target} STATIC ${sources})
    sea_check_types(${target})
endfunction()

# Links libraries by their pkg-config names.
function(sea_link_packages target scope)
    foreach(package ${ARGN})
        pkg_check_modules(${package} REQUIRED IMPORTED_TARGET GLOBAL ${package})
        target_link_libraries(${target} ${scope} PkgConfig::${package})
    endforeach()
endfunction()

# Installs a program or a shared library, and builds it in the same place under the stage. On Windows a DLL lies beside
# the programs whatever the folder.
function(sea_install target folder)
    if(WIN32)
        sea_install_on_windows(${target})
        return()
    endif()
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SEATRACE_STAGE}/${folder}
                                               LIBRARY_OUTPUT_DIRECTORY ${SEATRACE_STAGE}/${folder})
    install(TARGETS ${target} DESTINATION ${folder})
endfunction()

# Installs a unit with @SEATRACE_DAEMON@ and @SEATRACE_OPENER@ filled in, which `cmake --install --prefix` decides
# only at install time.
function(sea_install_unit template destination)
    install(CODE "
        set(template [[${CMAKE_CURRENT_SOURCE_DIR}/${template}]])
        set(destination [[${destination}]])
        set(bindir [[${CMAKE_INSTALL_BINDIR}]])
        set(helperdir [[${SEATRACE_HELPER_DIR}]])
        include([[${PROJECT_SOURCE_DIR}/cmake/InstallUnit.cmake]])")
endfunction()
