// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/jed/synthesiser.h>

#include <pybind11/complex.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::jed;

namespace
{

using pairs = std::vector<std::pair<double, double>>;

void set_from_pairs(scenario& population, const std::string& name, const pairs& ranges)
{
    distribution values;
    for (const auto& [low, high] : ranges)
        values.push_back({low, high});
    population.set(name, values);
}

std::map<std::string, pairs> as_pairs(const scenario& population)
{
    std::map<std::string, pairs> ranges;
    for (const auto& [name, values] : population.distributions())
        for (const auto& [low, high] : values)
            ranges[name].emplace_back(low, high);
    return ranges;
}

// Takes a plain buffer, since pybind11 before 2.12 misreads the arrays of NumPy 2.
py::dict fill(const scenario population, std::uint64_t seed, std::uint64_t first, py::buffer rows)
{
    using sample = std::complex<float>;
    const py::buffer_info out = rows.request(true);
    if (out.ndim != 2 || out.format != py::format_descriptor<sample>::format() ||
        !PyBuffer_IsContiguous(out.view(), 'C'))
        throw std::invalid_argument("bursts go in a contiguous two-dimensional complex64 array");

    std::vector<std::string> labels;
    std::map<std::string, std::vector<double>> columns;
    {
        const py::gil_scoped_release unlocked;
        synthesiser source(seed);
        for (py::ssize_t row = 0; row < out.shape[0]; ++row) {
            const burst_truth truth = source.start_burst(population, first + row);
            source.generate(static_cast<sample*>(out.ptr) + row * out.shape[1], out.shape[1]);
            labels.push_back(truth.label);
            columns["bandwidth"].push_back(truth.bandwidth);
            for (const auto& entry : settings())
                columns[entry.name].push_back(truth.*entry.field);
        }
    }
    py::dict truths = py::cast(columns);
    truths["label"] = labels;
    return truths;
}

} // namespace

PYBIND11_MODULE(_synthesiser, module)
{
    py::class_<scenario>(module, "Scenario")
        .def(py::init<const std::string&>())
        .def("set", &set_from_pairs)
        .def("set_labels", &scenario::set_labels)
        .def_property_readonly("labels", &scenario::labels)
        .def_property_readonly("ranges", &as_pairs);
    py::class_<setting>(module, "Setting")
        .def_readonly("name", &setting::name)
        .def_readonly("meaning", &setting::meaning)
        .def_readonly("names", &setting::names);
    module.attr("pybind11_version") =
        std::to_string(PYBIND11_VERSION_MAJOR) + "." + std::to_string(PYBIND11_VERSION_MINOR);
    module.def("settings", &settings);
    module.def("modulations", &modulations);
    module.def("fill", &fill);
}
