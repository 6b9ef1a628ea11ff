# A user's project. It takes goro from the source archive GORO_ARCHIVE, or else from an installation.
cmake_minimum_required(VERSION 3.16...3.25)
project(consumer C)
enable_testing()

if(GORO_ARCHIVE)
    include(FetchContent)
    FetchContent_Declare(goro URL "${GORO_ARCHIVE}")
    FetchContent_MakeAvailable(goro)
else()
    find_package(goro 0.1 REQUIRED)
endif()

foreach(kind goro static shared)
    add_executable(with_${kind} main.c)
    target_link_libraries(with_${kind} PRIVATE goro::${kind})
endforeach()
