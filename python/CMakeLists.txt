# SPDX-License-Identifier: GPL-3.0-or-later
pybind11_add_module(_synthesiser NO_EXTRAS jed/bindings/synthesiser.cc)
target_link_libraries(_synthesiser PRIVATE jed-synthesiser)
install(TARGETS _synthesiser DESTINATION ${JED_PACKAGE_DIR})

if(JED_GNURADIO)
    pybind11_add_module(_blocks NO_EXTRAS jed/bindings/blocks.cc)
    target_link_libraries(_blocks PRIVATE gnuradio-jed)
    # conda-forge's GNU Radio leaves the compiler out of pybind11's ABI name, and ours must match.
    file(STRINGS ${Gnuradio_DIR}/GrPybind.cmake has_bare_abi REGEX "PYBIND11_BUILD_ABI=\"\"")
    if(has_bare_abi)
        foreach(module _synthesiser _blocks)
            target_compile_definitions(${module} PRIVATE PYBIND11_COMPILER_TYPE="" PYBIND11_BUILD_ABI="")
        endforeach()
    endif()
    cmake_path(ABSOLUTE_PATH JED_PACKAGE_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
               OUTPUT_VARIABLE package_path)
    cmake_path(ABSOLUTE_PATH JED_LIBRARY_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
               OUTPUT_VARIABLE library_path)
    file(RELATIVE_PATH to_library ${package_path} ${library_path})
    set_target_properties(_blocks PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
    install(TARGETS _blocks DESTINATION ${JED_PACKAGE_DIR})
endif()

install(DIRECTORY jed/ DESTINATION ${JED_PACKAGE_DIR}
        PATTERN bindings EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY training DESTINATION ${JED_PACKAGE_DIR} PATTERN __pycache__ EXCLUDE)

if(NOT SKBUILD)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/gr_jed.in gr_jed @ONLY)
    install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/gr_jed TYPE BIN)
endif()
