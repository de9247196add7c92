# SPDX-License-Identifier: GPL-3.0-or-later
# One build for `cmake --install` and for `pip install`, which sets SKBUILD.
cmake_minimum_required(VERSION 3.20)
project(gr-jed VERSION 0.2.0 LANGUAGES CXX C)

option(JED_GNURADIO "Build the GNU Radio block; OFF leaves what training needs" ON)
option(JED_SANITISE "Build the C++ test, under the address and undefined-behaviour sanitisers" OFF)
option(JED_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${JED_WERROR}>:-Werror>)

if(JED_SANITISE)
    add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
    add_executable(synthesiser_test tests/synthesiser_test.cc)
    target_link_libraries(synthesiser_test PRIVATE jed-synthesiser)
endif()

include(GNUInstallDirs)
if(JED_GNURADIO)
    find_package(Gnuradio 3.10 REQUIRED)
endif()
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
# Must be the pybind11 that GNU Radio was built with, or the block's base classes are unknown.
find_package(pybind11 CONFIG REQUIRED)

if(SKBUILD)
    set(JED_PYTHON_DIR .)
    set(JED_DATA_DIR ${SKBUILD_DATA_DIR}/share)
else()
    execute_process(
        COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/site_directory.py
                ${CMAKE_INSTALL_PREFIX}
        OUTPUT_VARIABLE site_directory OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(JED_PYTHON_DIR ${site_directory} CACHE STRING "Where Python packages go, under the prefix")
    set(JED_DATA_DIR ${CMAKE_INSTALL_DATADIR})
endif()
set(JED_PACKAGE_DIR ${JED_PYTHON_DIR}/gnuradio/jed)
if(SKBUILD)
    set(JED_LIBRARY_DIR ${JED_PACKAGE_DIR})
else()
    set(JED_LIBRARY_DIR ${CMAKE_INSTALL_LIBDIR})
endif()

add_subdirectory(lib)
add_subdirectory(python)

if(JED_GNURADIO)
    install(DIRECTORY grc/ DESTINATION ${JED_DATA_DIR}/gnuradio/grc/blocks)
    install(DIRECTORY examples/ DESTINATION ${JED_DATA_DIR}/gnuradio/examples/jed
            PATTERN __pycache__ EXCLUDE)
endif()
