// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "random.h"
#include "waveform.h"

namespace gr::jed
{

/// Everything from the aerial to the samples: noise, filters, gain control and the converter.
class receiver
{
public:
    /// Samples by which the `passband` filter delays the signal.
    static constexpr int passband_delay = 24;

    static bool has_passband(const burst_truth& truth);

    receiver(const burst_truth& truth, double noise_power, random_stream random);
    void apply(block& out);

private:
    /// One pole of a filter, with a zero opposite it.
    struct section {
        std::complex<double> pole, zero, gain, input = 0, output = 0;
    };

    void design_channel_filter();
    void add_noise(block& out);
    void add_impulses(block& out);
    void filter_channel(block& out);
    void filter_passband(block& out);
    void pump(block& out);
    void convert(block& out) const;

    const burst_truth d_truth;
    random_stream d_noise;
    random_stream d_random;
    float d_noise_deviation;
    sample d_noise_pole, d_last_noise;
    sample d_ring_pole, d_ringing;
    float d_impulse_size = 0;
    bool d_impulses_are_regular = false;
    double d_until_impulse = 0;
    std::vector<section> d_sections;
    std::vector<float> d_passband_taps;
    samples d_passband_input;
    float d_gain_lost = 0;
    sample d_image, d_dc;
};

} // namespace gr::jed
