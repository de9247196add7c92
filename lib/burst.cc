// SPDX-License-Identifier: GPL-3.0-or-later
#include "burst.h"
#include "modulation.h"
#include "names.h"

#include <algorithm>

namespace gr::jed
{
namespace
{

double signal_share(const burst_truth& truth)
{
    if (truth.label == "noise" && truth.noise_band == 0)
        return 0;
    const double band =
        truth.snr_basis == in_band ? std::min(truth.bandwidth, 1.0) : symbols_per_sample(truth);
    return 1 / (1 + std::pow(10, -truth.snr_db / 10) / band);
}

// The passband filter is filled with a block from before the burst, timed so that the truth holds
// at the filter's output.
burst_truth before_passband(burst_truth truth)
{
    if (!receiver::has_passband(truth))
        return truth;
    const double lead = block_size - receiver::passband_delay;
    const double offset = truth.carrier_offset;
    truth.timing_offset += lead * symbols_per_sample(truth);
    truth.timing_offset -= std::ceil(truth.timing_offset) - 1;
    truth.carrier_offset -= lead * truth.carrier_drift;
    truth.phase -= pi * lead * (truth.carrier_offset + offset);
    if (truth.onset > 0)
        truth.onset += lead;
    else if (truth.duration > 0)
        truth.duration += lead;
    return truth;
}

waveform make_waveform(burst_truth truth, random_stream random)
{
    const modulation& kind = find_modulation(truth.label);
    if (truth.lead_in == 0 || kind.keys_lead_in || truth.label == "noise")
        return kind.make(truth, random);
    // The carrier covers the signal's start, so the preamble has to last until it ends.
    truth.onset += truth.lead_in / symbols_per_sample(truth);
    return [signal = kind.make(truth, random), left = truth.onset](block& out) mutable {
        signal(out);
        std::fill_n(out.begin(), static_cast<int>(std::clamp<double>(left, 0, block_size)), 1);
        left -= block_size;
    };
}

} // namespace

burst::burst(const burst_truth& truth, random_stream signal_random, random_stream noise_random)
    : burst(before_passband(truth), signal_share(truth), signal_random, noise_random)
{
    if (receiver::has_passband(truth)) {
        block discarded;
        next(discarded);
    }
}

// The braces fix the order of the splits.
burst::burst(const burst_truth& truth, double signal_power, random_stream signal_random,
             random_stream noise_random)
    : d_channel{truth, std::sqrt(signal_power), signal_random.split(), signal_random.split(),
                signal_random.split()},
      d_waveform(make_waveform(truth, signal_random)),
      d_receiver(truth, 1 - signal_power, noise_random)
{
}

void burst::next(block& out)
{
    d_waveform(out);
    d_channel.apply(out);
    d_receiver.apply(out);
}

} // namespace gr::jed
