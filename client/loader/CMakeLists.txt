add_library(seatrace-loader SHARED loader.c)
sea_check_types(seatrace-loader)
# musl has none of glibc's checking functions. Each segment less is a mapping less in ITT's first call.
target_compile_options(seatrace-loader PRIVATE -fno-stack-protector -U_FORTIFY_SOURCE)
target_link_options(seatrace-loader PRIVATE -Wl,-z,nodelete,-z,now,-z,noseparate-code)
target_link_libraries(seatrace-loader PRIVATE ${CMAKE_DL_LIBS})
sea_install(seatrace-loader ${CMAKE_INSTALL_LIBDIR})
