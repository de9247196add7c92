// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/jed/signal_source.h>

#include <pybind11/pybind11.h>

namespace py = pybind11;
using gr::jed::signal_source;

PYBIND11_MODULE(_blocks, module)
{
    // These register the base classes and the scenario.
    py::module_::import("gnuradio.gr");
    py::module_::import("gnuradio.jed._synthesiser");

    py::class_<signal_source, gr::sync_block, gr::block, gr::basic_block, signal_source::sptr>(
        module, "signal_source")
        .def(py::init(&signal_source::make))
        .def("set_scenario", &signal_source::set_scenario)
        .def("set_burst_length", &signal_source::set_burst_length);
}
