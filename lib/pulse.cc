// SPDX-License-Identifier: GPL-3.0-or-later
#include "pulse.h"
#include "random.h"

#include <algorithm>

namespace gr::jed
{
namespace
{

double root_raised_cosine(double t, double rolloff)
{
    if (t == 0)
        return 1 + rolloff * (4 / pi - 1);
    // Step just past the removable singularity at t = 1 / (4 rolloff).
    if (std::abs(std::abs(4 * rolloff * t) - 1) < 1e-7)
        t *= 1 + 1e-6;
    const double x = 4 * rolloff * t;
    return (std::sin(pi * t * (1 - rolloff)) + x * std::cos(pi * t * (1 + rolloff))) /
           (pi * t * (1 - x * x));
}

// The tails fall more slowly as the roll-off shrinks.
std::size_t span_for(double rolloff)
{
    return 16 * static_cast<std::size_t>(std::min(std::ceil(0.35 / (rolloff + 1e-6)), 8.0));
}

} // namespace

rrc_pulse::rrc_pulse(double rolloff) : d_rolloff(rolloff), d_span(span_for(rolloff))
{
    for (int phase = 0; phase <= phases; ++phase)
        for (std::size_t symbol = 0; symbol < d_span; ++symbol) {
            const double t = d_span / 2.0 - 1 - symbol + static_cast<double>(phase) / phases;
            d_taps.insert(d_taps.end(), 2, static_cast<float>(root_raised_cosine(t, rolloff)));
        }
}

} // namespace gr::jed
