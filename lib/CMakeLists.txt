# SPDX-License-Identifier: GPL-3.0-or-later
add_library(jed-synthesiser OBJECT
    burst.cc channel.cc fft.cc modulation.cc payload.cc pulse.cc rayleigh.cc receiver.cc
    scenario.cc settings.cc synthesiser.cc waveform.cc
    families/analogue.cc families/audio.cc families/chirp.cc families/fsk.cc
    families/interference.cc families/linear.cc families/lora.cc families/ofdm.cc families/ook.cc
    families/pm.cc)
target_include_directories(jed-synthesiser PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
# Otherwise every complex product checks for NaN, which keeps loops from vectorising.
target_compile_options(jed-synthesiser PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)

if(NOT JED_GNURADIO)
    return()
endif()

add_library(gnuradio-jed SHARED signal_source.cc $<TARGET_OBJECTS:jed-synthesiser>)
target_link_libraries(gnuradio-jed PUBLIC gnuradio::gnuradio-runtime)
target_include_directories(gnuradio-jed PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(TARGETS gnuradio-jed EXPORT gnuradio-jed LIBRARY DESTINATION ${JED_LIBRARY_DIR})

if(NOT SKBUILD)
    set_target_properties(gnuradio-jed PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
    set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gnuradio-jed)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
    install(EXPORT gnuradio-jed NAMESPACE gnuradio:: FILE gnuradio-jedTargets.cmake
            DESTINATION ${config_dir})
    install(FILES ${PROJECT_SOURCE_DIR}/cmake/gnuradio-jedConfig.cmake DESTINATION ${config_dir})
endif()
