// SPDX-License-Identifier: GPL-3.0-or-later
// The parts that every family of modulation is built from.
#pragma once

#include "pulse.h"

#include <gnuradio/jed/scenario.h>

#include <array>
#include <functional>

namespace gr::jed
{

using sample = std::complex<float>;
using samples = std::vector<sample>;

/// Signals come in blocks of one size, so rounding and the order of random draws cannot depend on
/// the caller's buffers.
constexpr std::size_t block_size = 128;
using block = std::array<sample, block_size>;

/// Writes the next block of a clean signal, centred on 0 Hz, with a mean power of 1.
using waveform = std::function<void(block&)>;

/// Appends at least one more symbol.
using symbol_source = std::function<void(samples&)>;

inline double symbols_per_sample(const burst_truth& truth)
{
    return (1 + truth.clock_error) / truth.samples_per_symbol;
}

/// Gives each symbol its pulse. `rate` is in symbols a sample, and `delay` in symbols.
waveform shaped(symbol_source source, pulse_table pulse, double rate, double delay);

/// Holds `level` until the lead-in ends, and then starts `source`. `span` is the pulse's.
symbol_source after_lead_in(symbol_source source, const burst_truth& truth, float level,
                            std::size_t span);

/// The truth for a source that `after_lead_in` holds back, which has no muted start to run through.
inline burst_truth held_back(burst_truth truth)
{
    if (truth.lead_in > 0)
        truth.onset = 0;
    return truth;
}

/// Resamples a stream that fills no more than half of its own rate.
waveform interpolated(symbol_source source, double rate);

/// Steers a carrier's frequency by the real part of `message`, in steps of `deviation` cycles.
waveform frequency_modulated(waveform message, double deviation);

} // namespace gr::jed
