# The modules keep to the stable ABI of 3.11, so any later Python's headers do.
find_path(SEATRACE_PYTHON_HEADERS Python.h PATH_SUFFIXES python3.11 python3.12 python3.13 python3.14 ONLY_CMAKE_FIND_ROOT_PATH)
if(NOT SEATRACE_PYTHON_HEADERS OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_SYSROOT))
    message(STATUS "No headers of Python 3.11 or later, so --with python is left out")
    return()
endif()

set(folder ${CMAKE_INSTALL_LIBDIR}/seatrace/python)

function(add_python_module name destination)
    add_library(${name} MODULE ${ARGN})
    sea_check_types(${name})
    target_include_directories(${name} SYSTEM PRIVATE ${SEATRACE_PYTHON_HEADERS})
    target_compile_definitions(${name} PRIVATE Py_LIMITED_API=0x030b0000)
    set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .abi3.so)
    sea_install(${name} ${destination})
endfunction()

add_python_module(_seatrace_tracer ${folder} tracer.c frames.c functions.c monitoring.c profiling.c ../common/calls.c ../common/filter.c)
target_link_libraries(_seatrace_tracer PRIVATE seatrace ${CMAKE_DL_LIBS})
set_target_properties(_seatrace_tracer PROPERTIES INSTALL_RPATH $ORIGIN/../..:$ORIGIN/..) # the second in a container

add_python_module(_annotations ${folder}/seatrace annotations.c)
target_link_libraries(_annotations PRIVATE ${CMAKE_DL_LIBS})

# A file called __pycache__ keeps interpreters from leaving caches in the installation.
foreach(file sitecustomize.py seatrace/__init__.py seatrace/_decorator.py seatrace/_annotations.pyi seatrace/py.typed
             __pycache__ seatrace/__pycache__)
    get_filename_component(within ${file} DIRECTORY)
    if(file MATCHES __pycache__)
        file(WRITE ${SEATRACE_STAGE}/${folder}/${file} "")
    else()
        configure_file(${file} ${SEATRACE_STAGE}/${folder}/${file} COPYONLY)
    endif()
    install(FILES ${SEATRACE_STAGE}/${folder}/${file} DESTINATION ${folder}/${within})
endforeach()
