// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "modulation.h"
#include "pulse.h"
#include "random.h"

#include <gnuradio/jed/scenario.h>

#include <array>

namespace gr::jed
{

/// The waveform of one burst. It comes in blocks of one size, so rounding and the order of random
/// draws cannot depend on the caller's buffers.
class burst
{
public:
    static constexpr std::size_t block_size = 128;
    using block = std::array<std::complex<float>, block_size>;

    /// `pulse` must outlive the burst.
    burst(const burst_truth& truth, const rrc_pulse& pulse, random_stream symbol_source,
          random_stream noise_source);

    void next(block& out);

private:
    std::complex<float> draw_symbol();
    void shape(block& out);
    void shift_frequency(block& out);
    void mix(block& out);
    void mute_until_onset(block& out);
    void add_noise(block& out);
    void filter(block& out);

    const burst_truth d_truth;
    const modulation& d_modulation;
    const rrc_pulse& d_pulse;
    random_stream d_symbol_source;
    random_stream d_noise_source;

    double d_symbols_per_sample;
    double d_signal_amplitude;
    float d_noise_deviation;
    double d_modulation_index;
    std::complex<float> d_echo;

    std::vector<std::complex<float>> d_symbols;
    std::complex<float> d_previous_symbol;
    double d_symbol_clock; ///< Position of the next sample within d_symbols.
    double d_wander = 0;
    double d_keyed_phase = 0;
    double d_carrier_phase;
    double d_carrier_offset;
    std::size_t d_muted;

    std::vector<float> d_receiver_taps;
    std::vector<std::complex<float>> d_receiver_input;
};

} // namespace gr::jed
