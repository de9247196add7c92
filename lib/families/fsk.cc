// SPDX-License-Identifier: GPL-3.0-or-later
// Continuous-phase FSK with any number of tones, and MSK.
#include "modulation.h"
#include "names.h"
#include "payload.h"

#include <algorithm>

namespace gr::jed
{
namespace
{

double usual_index(int tone_count, double samples_per_symbol, random_stream& random)
{
    // No wider than the stream, and for two tones not so near 0.5 that it is MSK.
    const double widest = std::max((0.85 * samples_per_symbol - 1.2) / (tone_count - 1), 0.3);
    for (;;) {
        double index = 1;
        if (tone_count > 2 && random.chance(0.35))
            index = random.between(0.22, 0.35);
        else if (random.chance(0.88))
            index = random.chance(0.5) ? random.log_between(0.3, 2.5)
                                       : random.log_between(0.3, 10.0 / (tone_count - 1) + 0.3);
        index = std::min({index, widest, 10.0});
        if (tone_count > 2 || std::abs(index - 0.5) > 0.09)
            return index;
        if (widest < 0.6)
            return 0.3;
    }
}

void settle_pulse(burst_truth& truth, random_stream& random, int tone_count)
{
    if (truth.pulse == usual) {
        // DMR, P25 and their kin have narrow four-level FSK with Nyquist pulses.
        const bool nyquist = random.chance(tone_count > 2 && truth.index < 0.4 ? 0.7 : 0.08);
        truth.pulse =
            nyquist ? random.pick({rrc, rrc, raised_cosine}) : random.pick({gaussian, rectangular});
        if (truth.pulse == gaussian)
            truth.rolloff = random.log_between(0.28, truth.index == 0.5 ? 0.6 : 1);
        else
            truth.rolloff = nyquist ? random.log_between(0.18, 0.6) : random.between(0, 0.4);
    }
    // A fit to measured spectra: the tones' span, and sidebands that grow with the pulse's edges.
    const double span = truth.index * (tone_count - 1);
    const double edges = truth.pulse == rectangular ? 1
                         : truth.pulse == gaussian  ? std::min(0.3 + 0.62 * truth.rolloff, 1.0)
                                                    : 0.65;
    truth.bandwidth = span + edges * std::min(1.1 * std::pow(span, 0.45), 1.2 + 0.15 * span);
}

// A coupling capacitor makes the levels droop, and a low-pass filter smears and delays the edges.
waveform through_audio_path(waveform keying, const burst_truth& truth, random_stream random)
{
    const auto pole = [&](double symbol_rates) {
        return static_cast<float>(1 - std::exp(-2 * pi * symbol_rates * symbols_per_sample(truth)));
    };
    const float droop = pole(0.04 * truth.audio_path * random.uniform());
    const float smear = pole(0.35 / (truth.audio_path * random.between(0.2, 1)));
    return [=, smeared = 0.0f, charge = 0.0f](block& out) mutable {
        keying(out);
        for (auto& value : out) {
            smeared += smear * (value.real() - smeared);
            charge += droop * (smeared - charge);
            value = smeared - charge;
        }
    };
}

waveform keyed_tones(const burst_truth& truth, random_stream random, int tone_count)
{
    auto keys = [=, data = payload(held_back(truth), random)](samples& out) mutable {
        out.emplace_back(2.0f * data.next(tone_count) - (tone_count - 1));
    };
    const pulse_table pulse(static_cast<int>(truth.pulse), truth.rolloff, pulse_table::unit_area);
    const float outer_tone = random.split().pick({-1.0f, 1.0f}) * (tone_count - 1);
    const symbol_source source = after_lead_in(keys, truth, outer_tone, pulse.span());
    const double rate = symbols_per_sample(truth);
    // Sampling a sharp edge would make the index wander, so the message is averaged over a sample.
    const int steps = truth.pulse == rectangular && rate > 0.03 ? 8 : 1;
    auto message = [steps, fine = shaped(source, pulse, rate / steps, truth.timing_offset)](
                       block& out) mutable {
        out.fill(0);
        block part;
        for (std::size_t at = 0; at < block_size * steps; ++at) {
            if (at % block_size == 0)
                fine(part);
            out[at / steps] += part[at % block_size];
        }
    };
    const waveform keying =
        truth.audio_path > 0 ? through_audio_path(message, truth, random.split()) : message;
    return frequency_modulated(keying, truth.index * rate / 2 / steps);
}

} // namespace

modulation fsk(int tone_count)
{
    const auto settle = [=](burst_truth& truth, random_stream& random) {
        if (truth.index == usual)
            truth.index = usual_index(tone_count, truth.samples_per_symbol, random);
        settle_pulse(truth, random, tone_count);
    };
    return {settle,
            [=](auto& truth, auto random) { return keyed_tones(truth, random, tone_count); }, true};
}

modulation mfsk()
{
    const auto settle = [](burst_truth& truth, random_stream& random) {
        if (truth.tones == usual) {
            const double count = random.pick({6, 8, 8, 8, 8, 9, 16, 16, 32, 64});
            truth.tones = std::min(count, std::max(1.6 * truth.samples_per_symbol, 8.0));
        }
        truth.tones = std::max(std::round(truth.tones), 5.0);
        // Most modems space their tones by the symbol rate, if the stream has room for that.
        if (truth.index == usual) {
            const double spacing = random.pick({1.0, 1.0, 2.0, random.log_between(0.15, 3)});
            truth.index = std::min(spacing, std::max(0.7 * truth.samples_per_symbol - 1, 0.5) /
                                                (truth.tones - 1));
        }
        settle_pulse(truth, random, static_cast<int>(truth.tones));
    };
    const auto make = [](const burst_truth& truth, random_stream random) {
        return keyed_tones(truth, random, static_cast<int>(truth.tones));
    };
    return {settle, make, true};
}

modulation msk()
{
    const auto settle = [](burst_truth& truth, random_stream& random) {
        // A transmitter's deviation may be a little off; any other index is FSK's.
        if (std::abs(truth.index - 0.5) > 0.03)
            truth.index = 0.5;
        settle_pulse(truth, random, 2);
    };
    return {settle, fsk(2).make, true};
}

} // namespace gr::jed
