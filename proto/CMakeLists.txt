find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(OUTPUT control.pb-c.c control.pb-c.h DEPENDS control.proto
                   COMMAND ${PROTOC_C} -I${CMAKE_CURRENT_SOURCE_DIR} --c_out=. control.proto)

add_library(sea_proto STATIC ${SEATRACE_OS}/endpoints.c control.pb-c.c)
sea_check_types(sea_proto)
sea_link_packages(sea_proto PUBLIC libprotobuf-c)
