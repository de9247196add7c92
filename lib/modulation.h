// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/jed/scenario.h>

#include <complex>
#include <string>
#include <vector>

namespace gr::jed
{

struct modulation {
    std::string label;
    std::vector<std::complex<float>> points; ///< Mean energy 1 where they set the amplitude.
    /// If not 0, the shaped symbols steer the carrier's frequency, with an index in this range.
    interval index = {0, 0};
};

/// Throws std::invalid_argument, listing the labels, if there is none such.
const modulation& find_modulation(const std::string& label);

} // namespace gr::jed
