// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "random.h"
#include "waveform.h"

namespace gr::jed
{

/// Frequency-selective fading: three paths, each the sum of rays with their own Doppler shifts.
/// Their power adds up to 1 at the start, so the SNR holds until they have faded.
class rayleigh_paths
{
public:
    rayleigh_paths(const burst_truth& truth, random_stream random);
    void apply(block& out);

private:
    struct path {
        std::size_t delay;
        std::array<std::complex<double>, 6> rays, turns;
    };

    std::array<path, 3> d_paths;
    samples d_input; ///< The longest delay's worth of the past, and then a block.
};

} // namespace gr::jed
