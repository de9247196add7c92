// SPDX-License-Identifier: GPL-3.0-or-later
// Telemetry that swings a carrier's phase by less than a right angle, so that some carrier is left.
// A symbol is a bit, or with Manchester coding or a subcarrier, half of a cycle.
#include "modulation.h"
#include "names.h"
#include "payload.h"

namespace gr::jed
{
namespace
{

void settle(burst_truth& truth, random_stream& random)
{
    if (truth.index == usual)
        truth.index = random.between(0.5, 1.3);
    if (truth.pulse == usual) {
        truth.pulse = random.pick({rectangular, rectangular, raised_cosine, gaussian, half_sine});
        truth.rolloff = random.between(0.35, 1);
    }
    truth.bandwidth = std::min(1.1 * pulse_bandwidth(static_cast<int>(truth.pulse), truth.rolloff),
                               0.9 * truth.samples_per_symbol);
}

waveform make(const burst_truth& truth, random_stream random)
{
    const int halves = random.pick({1, 1, 2, 2, 8, 16, 32});
    auto levels = [=, data = payload(truth, random)](samples& out) mutable {
        float level = data.next(2) ? 1 : -1;
        for (int half = 0; half < halves; ++half, level = -level)
            out.emplace_back(level);
    };
    const pulse_table pulse(static_cast<int>(truth.pulse), truth.rolloff, pulse_table::unit_energy);
    return [message = shaped(levels, pulse, symbols_per_sample(truth), truth.timing_offset),
            swing = static_cast<float>(truth.index)](block& out) {
        message(out);
        for (auto& value : out)
            value = std::polar(1.0f, swing * value.real());
    };
}

} // namespace

modulation pm() { return {settle, make}; }

} // namespace gr::jed
