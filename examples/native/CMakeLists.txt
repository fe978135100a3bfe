# A project of its own, as yours would be:  cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(SeatraceExamples LANGUAGES C)

find_package(Seatrace REQUIRED)
find_package(Threads REQUIRED)
foreach(example solver pipeline messages)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE Seatrace::seatrace Threads::Threads)
endforeach()
