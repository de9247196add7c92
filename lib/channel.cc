// SPDX-License-Identifier: GPL-3.0-or-later
#include "channel.h"
#include "modulation.h"
#include "names.h"

#include <algorithm>
#include <utility>

namespace gr::jed
{
namespace
{

waveform make_neighbour(const burst_truth& wanted, double amplitude, random_stream random)
{
    burst_truth truth{};
    truth.label = random.pick({"QPSK", "16QAM", "MSK", "FM", "OFDM", "CW"});
    truth.rolloff = 0.35;
    truth.pulse = rrc;
    const modulation& kind = find_modulation(truth.label);
    kind.settle(truth, random);
    // It is left out if there is no room for it.
    const double room = 1 - wanted.bandwidth * (1 + 2 * wanted.adjacent_gap);
    const double width = std::min(wanted.bandwidth * random.log_between(0.2, 1.5), room);
    if (width < 0.1 * wanted.bandwidth)
        return {};
    truth.samples_per_symbol = std::max(truth.bandwidth / width, 1.0);
    const double distance = wanted.bandwidth * (0.5 + wanted.adjacent_gap) + width / 2;
    const double center = wanted.carrier_offset + random.pick({-distance, distance});
    return [signal = kind.make(truth, random),
            carrier = oscillator(amplitude * wanted.adjacent, 0, center, 0)](block& out) mutable {
        signal(out);
        carrier.mix(out);
    };
}

} // namespace

oscillator::oscillator(double amplitude, double phase, double frequency, double drift)
    : d_amplitude(amplitude), d_phase(phase), d_frequency(frequency), d_drift(drift)
{
}

void oscillator::mix(block& out)
{
    auto carrier = std::polar(d_amplitude, d_phase);
    auto turn = std::polar(1.0, 2 * pi * (d_frequency + d_drift / 2));
    const auto chirp = std::polar(1.0, 2 * pi * d_drift);
    block values;
    for (auto& value : values) {
        value = carrier;
        carrier *= turn;
        if (d_drift != 0)
            turn *= chirp;
    }
    for (std::size_t n = 0; n < block_size; ++n)
        out[n] *= values[n];
    const double cycles = block_size * (d_frequency + d_drift * block_size / 2);
    d_phase = std::remainder(d_phase + 2 * pi * cycles, 2 * pi);
    d_frequency = std::remainder(d_frequency + d_drift * block_size, 1);
}

channel::channel(const burst_truth& truth, double amplitude, random_stream paths,
                 random_stream wander, random_stream neighbour)
    : d_truth(truth), d_random(wander),
      d_carrier(amplitude, truth.phase, truth.carrier_offset, truth.carrier_drift)
{
    const auto add_path = [&](double symbols, double gain) {
        const auto delay = std::lround(std::max(symbols * truth.samples_per_symbol, 1.0));
        if (gain > 0)
            d_paths.emplace_back(delay, std::polar(gain, paths.between(0, 2 * pi)));
    };
    add_path(1, truth.echo);
    const std::array<double, 3> shares = {paths.uniform(), paths.uniform(), paths.uniform() / 2};
    const double total = std::hypot(shares[0], shares[1], shares[2]);
    for (std::size_t k = 0; k < shares.size(); ++k)
        add_path(paths.between(0.1, 0.7) * (k + 1), truth.multipath * shares[k] / total);
    if (!d_paths.empty())
        d_past.resize(std::size_t{2} << std::ilogb(2.2 * truth.samples_per_symbol + block_size));

    for (std::size_t k = 0; k < d_fade_turns.size(); ++k) {
        d_fade_turns[k] = paths.between(0, 2 * pi);
        d_fade_speeds[k] = 2 * pi * symbols_per_sample(truth) / paths.log_between(300, 5000);
    }
    if (truth.adjacent > 0)
        d_neighbour = make_neighbour(truth, amplitude, neighbour);
    if (truth.tilt != 0)
        design_tilt();

    // The walk forgets where it was in 100 to 3000 symbols, and starts anywhere in its range.
    d_walk_random = paths.split();
    const double memory = d_walk_random.log_between(100, 3000) / symbols_per_sample(truth);
    d_walk_pull = 1 - std::exp(-(block_size / memory));
    d_walk = d_walk_random.normal();
    d_rough_walk = d_walk + d_walk_random.normal();

    // With no signal, the spur is measured against the noise.
    if (truth.spur > 0) {
        const double frequency = paths.between(-0.5, 0.5);
        d_spur.emplace((amplitude > 0 ? amplitude : 1) * std::sqrt(truth.spur),
                       paths.between(0, 2 * pi), frequency, 0);
    }
    if (truth.delay_spread > 0)
        d_scatter.emplace(truth, paths.split());
}

// A copy in quadrature, late by half of one over the bandwidth, adds at one edge of the band and
// subtracts at the other.
void channel::design_tilt()
{
    const double width = std::clamp(d_truth.bandwidth, 1e-6, 0.5);
    d_tilt_delay.resize(static_cast<std::size_t>(0.5 / width));
    const double ratio = std::pow(10, d_truth.tilt / 10);
    const double reach = std::sin(pi * width * d_tilt_delay.size());
    const double depth = std::clamp((ratio - 1) / (ratio + 1) / reach, -1.0, 1.0);
    d_tilt_weight = {0, static_cast<float>(depth / (1 + std::sqrt(1 - depth * depth)))};
}

void channel::apply(block& out)
{
    if (d_truth.compression > 0)
        compress(out);
    switch_on_and_off(out);
    if (d_truth.slot > 0)
        divide_into_slots(out);
    if (!d_tilt_delay.empty())
        tilt(out);
    if (!d_paths.empty())
        add_echoes(out);
    if (d_scatter)
        d_scatter->apply(out);
    jitter_and_fade(out);
    if (d_truth.wander > 0)
        wander(out);
    d_carrier.mix(out);
    d_position += block_size;
    if (d_neighbour) {
        block other;
        d_neighbour(other);
        for (std::size_t n = 0; n < block_size; ++n)
            out[n] += other[n];
    }
    if (d_spur) {
        block tone;
        tone.fill(1);
        d_spur->mix(tone);
        for (std::size_t n = 0; n < block_size; ++n)
            out[n] += tone[n];
    }
}

// Rapp's solid-state amplifier, scaled to leave an amplitude of 1 as it is.
void channel::compress(block& out) const
{
    const auto drive = static_cast<float>(std::pow(d_truth.compression, 4));
    for (auto& value : out) {
        const float power = std::norm(value);
        value *= std::sqrt(std::sqrt((1 + drive) / (1 + drive * power * power)));
    }
}

void channel::switch_on_and_off(block& out)
{
    const auto at = [&](double position) {
        const double within = std::clamp<double>(position - d_position, 0, block_size);
        return out.begin() + static_cast<std::size_t>(within);
    };
    std::fill(out.begin(), at(d_truth.onset), 0);
    if (d_truth.duration > 0)
        std::fill(at(d_truth.onset + d_truth.duration), out.end(), 0);
}

void channel::divide_into_slots(block& out)
{
    const double guard = std::min(0.03 * d_truth.slot, 8.0);
    for (auto& value : out) {
        if ((d_slot_time += symbols_per_sample(d_truth)) >= d_truth.slot) {
            d_slot_time = 0;
            const double level = d_random.chance(0.7) ? 1 : d_random.between(0.6, 1.3);
            d_slot_gain = std::polar(level, d_random.between(0, 2 * pi));
        }
        const double from_edge = std::min(d_slot_time, d_truth.slot - d_slot_time) / guard;
        value *= d_slot_gain * static_cast<float>(std::clamp(2 * from_edge - 0.5, 0.0, 1.0));
    }
}

void channel::add_echoes(block& out)
{
    const std::size_t mask = d_past.size() - 1;
    const auto gain = static_cast<float>(1 / std::hypot(1, d_truth.echo, d_truth.multipath));
    for (auto& value : out) {
        d_past[++d_written & mask] = value;
        for (const auto& [delay, weight] : d_paths)
            value += weight * d_past[(d_written - delay) & mask];
        value *= gain;
    }
}

void channel::tilt(block& out)
{
    const float gain = 1 / std::sqrt(1 + std::norm(d_tilt_weight));
    for (auto& value : out) {
        const sample late = std::exchange(d_tilt_delay[d_tilt_at], value);
        d_tilt_at = (d_tilt_at + 1) % d_tilt_delay.size();
        value = gain * (value + d_tilt_weight * late);
    }
}

// Noise through two equal poles, which is smooth, scaled to a variance of 1.
void channel::wander(block& out)
{
    const double kept = 1 - d_walk_pull, before = d_walk;
    const double drive = std::sqrt(std::pow(1 - kept * kept, 3) / (1 + kept * kept)) / d_walk_pull;
    d_rough_walk = kept * d_rough_walk + drive * d_walk_random.normal();
    d_walk += d_walk_pull * (d_rough_walk - d_walk);
    const double scale = d_truth.wander * symbols_per_sample(d_truth);
    oscillator(1, d_walk_phase, scale * before, scale * (d_walk - before) / block_size).mix(out);
    d_walk_phase =
        std::remainder(d_walk_phase + pi * scale * (before + d_walk) * block_size, 2 * pi);
}

void channel::jitter_and_fade(block& out)
{
    if (d_truth.phase_noise > 0) {
        // A step four times a symbol is as good as one every sample, and far quicker.
        const double quarter = std::clamp<double>(d_truth.samples_per_symbol / 4, 1, block_size);
        const std::size_t run = std::size_t{1} << std::ilogb(quarter);
        const double step = d_truth.phase_noise * std::sqrt(run * symbols_per_sample(d_truth));
        for (std::size_t first = 0; first < block_size; first += run) {
            d_phase_error += step * d_random.normal();
            const sample turn = std::polar(1.0f, static_cast<float>(d_phase_error));
            for (std::size_t n = first; n < first + run; ++n)
                out[n] *= turn;
        }
        d_phase_error = std::remainder(d_phase_error, 2 * pi);
    }
    if (d_truth.fading > 0) {
        const auto gain_at = [&](double position) {
            double level = 0;
            for (std::size_t k = 0; k < d_fade_turns.size(); ++k)
                level += std::sin(d_fade_turns[k] + d_fade_speeds[k] * position) / 2;
            return static_cast<float>(std::pow(10, d_truth.fading * level / 20));
        };
        const float first = gain_at(d_position), last = gain_at(d_position + block_size);
        for (std::size_t n = 0; n < block_size; ++n)
            out[n] *= first + (last - first) * n / block_size;
    }
}

} // namespace gr::jed
