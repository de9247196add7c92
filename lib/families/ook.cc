// SPDX-License-Identifier: GPL-3.0-or-later
// On-off keying. A symbol is the shortest pulse or gap.
#include "modulation.h"
#include "names.h"
#include "payload.h"

#include <algorithm>

namespace gr::jed
{
namespace
{

/// Turns data into runs of on and off. Remote controls send packets with a pause between them.
class keyer
{
public:
    keyer(const burst_truth& truth, random_stream random)
        : d_keying(static_cast<int>(truth.keying)), d_long(random.pick({2, 3, 3})),
          d_gap(random.pick({1, 2, 2, 4})), d_packet_bits(12 + random.below(70)),
          d_pause(d_keying != plain && random.chance(0.5) ? 4 + random.below(28) : 0),
          d_off(static_cast<float>(std::max(0.0, 1 - truth.index))), d_data(truth, random)
    {
        if (d_keying == pulse_distance) {
            d_gap = 4;
            d_pause = 16 + random.split().below(45);
        }
    }

    void operator()(samples& out)
    {
        const bool bit = d_data.next(2);
        const auto send = [&](std::size_t on, std::size_t off) {
            out.insert(out.end(), on, 1.0f);
            out.insert(out.end(), off, d_off);
        };
        if (d_keying == pulse_width)
            send(bit ? d_long : 1, bit || d_gap == 1 ? 1 : d_long);
        else if (d_keying == pulse_position || d_keying == pulse_distance)
            send(1, bit ? 2 * d_gap : d_gap);
        else if (d_keying == pulse_train)
            send(1, d_gap * d_packet_bits / 3);
        else if (d_keying == morse)
            send(bit ? 3 : 1, d_data.next(4) ? 1 : d_data.next(4) ? 3 : 7);
        else
            send(bit, !bit);
        if (d_keying == manchester)
            send(!bit, bit);
        if (++d_sent % d_packet_bits == 0)
            send(0, d_pause);
    }

private:
    int d_keying;
    std::size_t d_long, d_gap, d_packet_bits, d_pause, d_sent = 0;
    float d_off;
    payload d_data;
};

void settle(burst_truth& truth, random_stream& random)
{
    if (truth.keying == usual)
        truth.keying = random.pick({plain, plain, pulse_width, pulse_width, pulse_position,
                                    manchester, morse, pulse_train});
    if (truth.index == usual)
        truth.index = random.chance(0.8) ? 1 : random.between(0.75, 1);
    if (truth.pulse == usual) {
        truth.pulse = random.pick({rectangular, rectangular, rectangular, gaussian, rrc});
        truth.rolloff = random.log_between(truth.pulse == rectangular ? 0.06 : 0.35, 1);
    }
    // The carrier holds about half of the power, so less of the skirts counts.
    const double width = pulse_bandwidth(static_cast<int>(truth.pulse), truth.rolloff);
    truth.bandwidth = std::min(std::pow(width, 0.76), 0.9 * truth.samples_per_symbol);
}

waveform make(const burst_truth& truth, random_stream random)
{
    const pulse_table pulse(static_cast<int>(truth.pulse), truth.rolloff, pulse_table::unit_area);
    const symbol_source keys =
        after_lead_in(keyer(held_back(truth), random), truth, 1, pulse.span());

    // The duty cycle depends on the keying and the data, so the power is measured.
    burst_truth steady = truth;
    steady.preamble = 0;
    waveform trial = shaped(keyer(steady, random), pulse, 0.77, 0);
    constexpr int trial_blocks = 16;
    double power = 0;
    for (int count = 0; count < trial_blocks; ++count) {
        block part;
        trial(part);
        for (const auto& value : part)
            power += std::norm(value) / (trial_blocks * block_size);
    }

    const double rate = symbols_per_sample(truth);
    return
        [=, envelope = shaped(keys, pulse, rate, truth.timing_offset), warmth = 0.0, phase = 0.0,
         chirp = truth.chirp, gain = static_cast<float>(1 / std::sqrt(power))](block& out) mutable {
            envelope(out);
            for (auto& value : out) {
                // An oscillator that is switched on starts off its frequency, and settles as it
                // warms.
                if (chirp != 0) {
                    warmth += (value.real() - warmth) * std::min(0.7 * rate, 1.0);
                    phase += 2 * pi * chirp * rate * (warmth - 0.7);
                    value *= std::polar(1.0f, static_cast<float>(phase));
                }
                value *= gain;
            }
            phase = std::remainder(phase, 2 * pi);
        };
}

} // namespace

modulation ook() { return {settle, make, true}; }

} // namespace gr::jed
