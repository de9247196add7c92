// SPDX-License-Identifier: GPL-3.0-or-later
// Linear sweeps: FMCW with a sawtooth or a triangle, and LFM pulses with gaps between them.
#include "modulation.h"
#include "names.h"

namespace gr::jed
{
namespace
{

void settle(burst_truth& truth, random_stream& random)
{
    if (truth.spreading_factor == usual)
        truth.spreading_factor = random.between(3.5, 11);
    truth.bandwidth = 1;
}

waveform make(const burst_truth& truth, random_stream random, bool is_keyed)
{
    const double rate = symbols_per_sample(truth);
    const bool is_triangle = !is_keyed && random.chance(0.3);
    const bool is_pulsed = !is_keyed && !is_triangle && random.chance(0.4);
    // Times are in sweeps.
    const double step = rate / std::exp2(truth.spreading_factor);
    const double period = is_pulsed ? random.log_between(1.1, 5) : 1;
    const bool restarts = random.chance(0.5);
    double sense = random.pick({1, 1, -1}), time = random.uniform(), phase = 0;
    return [=](block& out) mutable {
        for (auto& value : out) {
            if ((time += step) >= period) {
                time -= period;
                sense = (is_keyed ? random.chance(0.5) : is_triangle) ? -sense : sense;
                phase = restarts && is_pulsed ? 0 : std::remainder(phase, 2 * pi);
            }
            phase += 2 * pi * rate * sense * (time - 0.5);
            value = time < 1 ? sample(std::polar(std::sqrt(period), phase)) : 0;
        }
    };
}

} // namespace

modulation chirp(bool is_keyed)
{
    return {settle, [=](auto& truth, auto random) { return make(truth, random, is_keyed); }};
}

} // namespace gr::jed
