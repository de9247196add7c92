// SPDX-License-Identifier: GPL-3.0-or-later
#include "burst.h"

#include <algorithm>

namespace gr::jed
{
namespace
{

constexpr int receiver_delay = 24;

// std::complex's product checks for NaN, which keeps loops from vectorising.
template <typename T> std::complex<T> times(std::complex<T> a, std::complex<T> b)
{
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// A Hann-windowed sinc; `width` is two-sided, in cycles a sample.
std::vector<float> low_pass(double width)
{
    std::vector<float> taps;
    for (int k = -receiver_delay; k <= receiver_delay; ++k) {
        const double sinc = k == 0 ? width : std::sin(pi * width * k) / (pi * k);
        const double window = 0.5 + 0.5 * std::cos(pi * k / (receiver_delay + 1));
        taps.push_back(static_cast<float>(sinc * window));
    }
    return taps;
}

} // namespace

burst::burst(const burst_truth& truth, const rrc_pulse& pulse, random_stream symbol_source,
             random_stream noise_source)
    : d_truth(truth), d_modulation(find_modulation(truth.label)), d_pulse(pulse),
      d_symbol_source(symbol_source), d_noise_source(noise_source),
      d_symbols_per_sample((1 + truth.clock_error) / truth.samples_per_symbol),
      d_symbol_clock(1 - truth.timing_offset), d_carrier_phase(truth.phase),
      d_carrier_offset(truth.carrier_offset), d_muted(static_cast<std::size_t>(truth.onset))
{
    const double noise_to_signal = std::pow(10, -truth.snr_db / 10) / d_symbols_per_sample;
    const double signal_power = truth.label == "noise" ? 0 : 1 / (1 + noise_to_signal);
    d_signal_amplitude = std::sqrt(signal_power);
    d_noise_deviation = static_cast<float>(std::sqrt((1 - signal_power) / 2));
    const auto [low, high] = d_modulation.index;
    d_modulation_index = low + (high - low) * d_symbol_source.uniform();
    d_echo = std::polar(truth.echo, 2 * pi * d_symbol_source.uniform());
    draw_symbol(); // The first symbol's echo needs one before it.

    const double width = truth.passband / truth.samples_per_symbol;
    if (width > 0 && width < 1) {
        d_receiver_taps = low_pass(width);
        d_receiver_input.resize(block_size + 2 * receiver_delay);
        // Fill the filter with a block from before the burst, timed so that the truth holds at
        // the filter's output.
        const double lead = block_size - receiver_delay;
        d_symbol_clock -= lead * d_symbols_per_sample;
        d_symbol_clock -= std::floor(d_symbol_clock);
        d_carrier_offset -= lead * truth.carrier_drift;
        d_carrier_phase -= pi * lead * (d_carrier_offset + truth.carrier_offset);
        if (d_muted > 0)
            d_muted += block_size - receiver_delay;
        block discarded;
        next(discarded);
    }
}

void burst::next(block& out)
{
    shape(out);
    if (d_modulation_index > 0)
        shift_frequency(out);
    mix(out);
    mute_until_onset(out);
    add_noise(out);
    if (!d_receiver_taps.empty())
        filter(out);
}

std::complex<float> burst::draw_symbol()
{
    const auto sent = d_modulation.points[d_symbol_source.below(d_modulation.points.size())];
    auto received = sent;
    if (d_truth.echo > 0)
        received = (sent + d_echo * d_previous_symbol) / std::sqrt(1 + std::norm(d_echo));
    d_previous_symbol = sent;
    if (d_truth.phase_noise > 0) {
        d_wander += d_truth.phase_noise * d_symbol_source.normal();
        received *= std::complex<float>(std::polar(1.0, d_wander));
    }
    return received;
}

void burst::shape(block& out)
{
    const double end = d_symbol_clock + block_size * d_symbols_per_sample;
    const auto used = static_cast<std::size_t>(end);
    while (d_symbols.size() < used + d_pulse.span())
        d_symbols.push_back(draw_symbol());
    // A whole-number clock is quicker to split, and is set right again every block.
    constexpr double tick = 0x1p32;
    auto clock = static_cast<std::uint64_t>(d_symbol_clock * tick);
    const auto step = static_cast<std::uint64_t>(d_symbols_per_sample * tick);
    for (auto& sample : out) {
        sample = d_pulse.shape(&d_symbols[clock >> 32], static_cast<std::uint32_t>(clock));
        clock += step;
    }
    d_symbols.erase(d_symbols.begin(), d_symbols.begin() + used);
    d_symbol_clock = end - used;
}

void burst::shift_frequency(block& out)
{
    for (auto& sample : out) {
        d_keyed_phase += pi * d_modulation_index * d_symbols_per_sample * sample.real();
        sample = std::polar(1.0f, static_cast<float>(d_keyed_phase));
    }
    d_keyed_phase = std::remainder(d_keyed_phase, 2 * pi);
}

void burst::mix(block& out)
{
    const double drift = d_truth.carrier_drift;
    auto carrier = std::polar(d_signal_amplitude, d_carrier_phase);
    auto turn = std::polar(1.0, 2 * pi * (d_carrier_offset + drift / 2));
    const auto chirp = std::polar(1.0, 2 * pi * drift);
    block oscillator;
    for (auto& value : oscillator) {
        value = carrier;
        carrier = times(carrier, turn);
        if (drift != 0)
            turn = times(turn, chirp);
    }
    for (std::size_t n = 0; n < block_size; ++n)
        out[n] = times(out[n], oscillator[n]);
    const double cycles = block_size * (d_carrier_offset + drift * block_size / 2);
    d_carrier_phase = std::remainder(d_carrier_phase + 2 * pi * cycles, 2 * pi);
    d_carrier_offset = std::remainder(d_carrier_offset + drift * block_size, 1);
}

void burst::mute_until_onset(block& out)
{
    const std::size_t count = std::min(d_muted, block_size);
    std::fill_n(out.begin(), count, 0);
    d_muted -= count;
}

void burst::add_noise(block& out)
{
    if (d_noise_deviation == 0)
        return;
    for (auto& sample : out)
        sample += d_noise_deviation *
                  std::complex<float>{d_noise_source.normal(), d_noise_source.normal()};
}

void burst::filter(block& out)
{
    std::copy(d_receiver_input.begin() + block_size, d_receiver_input.end(),
              d_receiver_input.begin());
    std::copy(out.begin(), out.end(), d_receiver_input.end() - block_size);
    out.fill(0);
    for (std::size_t k = 0; k < d_receiver_taps.size(); ++k) {
        const float tap = d_receiver_taps[k];
        for (std::size_t n = 0; n < block_size; ++n)
            out[n] += tap * d_receiver_input[n + k];
    }
}

} // namespace gr::jed
