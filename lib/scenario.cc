// SPDX-License-Identifier: GPL-3.0-or-later
#include "modulation.h"
#include "names.h"
#include "random.h"

#include <gnuradio/jed/scenario.h>

#include <sstream>
#include <stdexcept>

namespace gr::jed
{
namespace
{

const setting& find_setting(const std::string& name)
{
    std::string known;
    for (const auto& entry : settings()) {
        if (name == entry.name)
            return entry;
        known += std::string(" ") + entry.name;
    }
    throw std::invalid_argument("there is no setting '" + name + "'; choose from" + known);
}

void check(const setting& limits, const interval& range)
{
    std::ostringstream problem;
    for (const double value : {range.low, range.high})
        if (!(value >= limits.lowest && value <= limits.highest)) {
            problem << limits.name << " must be from " << limits.lowest << " to " << limits.highest
                    << ", not " << value;
            throw std::invalid_argument(problem.str());
        }
    if (!limits.names.empty() && (range.low != range.high || range.low != std::round(range.low)))
        throw std::invalid_argument(std::string(limits.name) + " takes names, not a range");
    if (range.low > range.high || (range.low < range.high && std::isinf(range.high))) {
        problem << "a range of " << limits.name << " must be finite and run from low to high, not "
                << range.low << " to " << range.high;
        throw std::invalid_argument(problem.str());
    }
}

} // namespace

scenario::scenario(const std::string& preset) : d_labels{"BPSK", "QPSK", "8PSK", "16QAM", "64QAM"}
{
    for (const auto& entry : settings())
        d_distributions[entry.name] = {{0, 0}};
    set("snr_db", {{0, 10}});
    set("pulse", {{rrc, rrc}});
    set("adjacent_gap", {{0.5, 0.5}});
    if (preset == "symbol") {
        // A sinc pulse sampled at its zeros gives what a synchronised matched filter would.
        set("samples_per_symbol", {{1, 1}});
    } else if (preset == "sample") {
        set("samples_per_symbol", {{2, 2}});
        set("rolloff", {{0.35, 0.35}});
    } else if (preset == "nuisance") {
        set("samples_per_symbol", {{2, 2}, {4, 4}, {8, 8}});
        set("rolloff", {{0.35, 0.35}});
        set("carrier_offset", {{-0.01, 0.01}});
        set("phase", {{-pi, pi}});
        set("timing_offset", {{0, 1}});
    } else if (preset == "general") {
        d_labels = known_modulations();
        set("samples_per_symbol", {{3, 40}});
        set("rolloff", {{0.15, 0.5}});
        set("snr_db", {{15, 30}});
        set("snr_basis", {{in_band, in_band}});
        set("pulse", {{usual, usual}});
        set("placement", {{-1, 1}});
        set("phase", {{-pi, pi}});
        set("timing_offset", {{0, 1}});
        set("doppler", {{-5e-6, 5e-6}});
        set("clock_error", {{-0.01, 0.01}});
        set("phase_noise", {{0, 0.005}});
        set("iq_imbalance", {{0, 0.02}});
        set("multipath", {{0, 0.15}});
    } else {
        throw std::invalid_argument("there is no scenario '" + preset +
                                    "'; choose from general symbol sample nuisance");
    }
}

void scenario::set_labels(const std::vector<std::string>& labels)
{
    if (labels.empty())
        throw std::invalid_argument("give at least one modulation");
    for (const auto& label : labels)
        find_modulation(label);
    d_labels = labels;
}

void scenario::set(const std::string& name, const distribution& values)
{
    const setting& limits = find_setting(name);
    if (values.empty())
        throw std::invalid_argument("give at least one value of " + name);
    for (const auto& range : values)
        check(limits, range);
    d_distributions[name] = values;
}

} // namespace gr::jed
