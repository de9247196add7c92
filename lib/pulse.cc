// SPDX-License-Identifier: GPL-3.0-or-later
#include "pulse.h"
#include "names.h"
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

double raised_cosine_pulse(double t, double rolloff)
{
    if (t == 0)
        return 1;
    if (std::abs(std::abs(2 * rolloff * t) - 1) < 1e-7)
        t *= 1 + 1e-6;
    const double x = 2 * rolloff * t;
    return std::sin(pi * t) / (pi * t) * std::cos(pi * x / 2) / (1 - x * x);
}

double bandwidth_time(double rolloff) { return std::max(rolloff, 0.1); }
double edge_length(double rolloff) { return std::max(rolloff / 2, 0.03); }

double height(int kind, double rolloff, double t)
{
    switch (kind) {
    case raised_cosine:
        return raised_cosine_pulse(t, rolloff);
    case rectangular: {
        const double inside = (0.5 - std::abs(t)) / edge_length(rolloff);
        return 0.5 + 0.5 * std::sin(pi * std::clamp(inside, -0.5, 0.5));
    }
    case gaussian: {
        const double scale = pi * bandwidth_time(rolloff) * std::sqrt(2 / std::log(2));
        return (std::erf(scale * (t + 0.5)) - std::erf(scale * (t - 0.5))) / 2;
    }
    case half_sine:
        return std::abs(t) < 0.5 ? pi / 2 * std::cos(pi * t) : 0;
    case hann:
        return std::abs(t) < 1 ? 0.5 + 0.5 * std::cos(pi * t) : 0;
    default:
        return root_raised_cosine(t, rolloff);
    }
}

// The tails fall more slowly as the roll-off shrinks.
std::size_t span_for(int kind, double rolloff)
{
    if (kind != rrc && kind != raised_cosine)
        return 16;
    return 16 * static_cast<std::size_t>(std::min(std::ceil(0.35 / (rolloff + 1e-6)), 8.0));
}

} // namespace

pulse_table::pulse_table(int kind, double rolloff, scaling scale, int stretch)
    : d_span(stretch * span_for(kind, rolloff))
{
    double energy = 0;
    for (int phase = 0; phase <= phases; ++phase)
        for (std::size_t symbol = 0; symbol < d_span; ++symbol) {
            const double t = d_span / 2.0 - 1 - symbol + static_cast<double>(phase) / phases;
            const double tap = height(kind, rolloff, t / stretch);
            d_taps.insert(d_taps.end(), 2, static_cast<float>(tap));
            energy += phase < phases ? tap * tap / phases : 0;
        }
    // A sinc must stay exactly 1 at its peak, whatever its cut tails held.
    const double gain = 1 / std::sqrt(kind == rrc ? stretch : energy);
    if (scale == unit_energy)
        for (float& tap : d_taps)
            tap *= static_cast<float>(gain);
}

double pulse_bandwidth(int kind, double rolloff)
{
    switch (kind) {
    case raised_cosine:
        return 0.99 + 0.1 * rolloff + 0.32 * rolloff * rolloff;
    case rectangular:
        return 1.7 * std::pow(edge_length(rolloff), -0.62);
    case gaussian:
        return 2.35 * std::pow(bandwidth_time(rolloff), 0.72);
    case half_sine:
        return 2.36;
    case hann:
        return 1.41;
    default:
        return 0.99 + 0.42 * rolloff + 0.22 * rolloff * rolloff;
    }
}

} // namespace gr::jed
