// SPDX-License-Identifier: GPL-3.0-or-later
// AM, SSB, FM and the bare carrier. Each is scaled so that its bandwidth is one symbol rate.
#include "audio.h"
#include "modulation.h"
#include "names.h"

#include <algorithm>

namespace gr::jed
{
namespace
{

void settle_audio(burst_truth& truth, random_stream& random)
{
    if (truth.audio == usual)
        truth.audio = random.pick({speech, speech, music, music, tones});
    truth.bandwidth = 1;
}

/// The sound as a real signal within 1, with the top of its band at `highest` cycles a sample.
waveform message(const burst_truth& truth, random_stream random, double highest, bool is_raw)
{
    // Broadcasts are compressed to be loud; a plain microphone leaves the mean far under the peaks.
    const bool is_peaky = truth.audio != tones && truth.audio != afsk;
    const double quietest = is_raw && (truth.audio == speech || truth.audio == talk) ? 0.1 : 0.35;
    const auto gain = static_cast<float>(is_peaky ? random.log_between(quietest, 0.7) : 0.9);
    const sound audio = make_sound(static_cast<int>(truth.audio), random, true);
    return [gain, analytic = interpolated(audio.source, highest / audio.highest)](block& out) {
        analytic(out);
        for (auto& value : out) {
            // A transmitter's limiter: straight at first, then flat at 1.
            const float level = std::clamp(gain * value.real(), -1.5f, 1.5f);
            value = level - level * level * level * (4.0f / 27);
        }
    };
}

waveform amplitude_modulated(const burst_truth& truth, random_stream random, float carrier)
{
    const auto depth = static_cast<float>(truth.index);
    const float message_power = truth.audio == tones || truth.audio == afsk ? 0.32f : 0.12f;
    const float gain = 1 / std::sqrt(carrier * carrier + depth * depth * message_power);
    return [=, audio =
                   message(truth, random, symbols_per_sample(truth) / 2, carrier > 0)](block& out) {
        audio(out);
        for (auto& value : out)
            value = gain * (carrier + depth * value.real());
    };
}

void settle_am(burst_truth& truth, random_stream& random)
{
    if (truth.audio == usual && random.chance(0.08))
        truth.audio = afsk;
    settle_audio(truth, random);
    if (truth.index == usual)
        truth.index = random.between(0.3, 1);
}

waveform make_sideband(const burst_truth& truth, random_stream random)
{
    const double rate = symbols_per_sample(truth);
    const bool lower = random.chance(0.5);
    const sound audio = make_sound(static_cast<int>(truth.audio), random, false);
    const double speed = rate / (audio.highest - audio.lowest);
    const auto step = std::polar(1.0, -pi * speed * (audio.highest + audio.lowest));
    return [=, analytic = interpolated(audio.source, speed),
            shift = std::complex<double>(1)](block& out) mutable {
        analytic(out);
        for (auto& value : out) {
            value *= sample(shift *= step);
            value = lower ? std::conj(value) : value;
        }
    };
}

void settle_fm(burst_truth& truth, random_stream& random)
{
    if (truth.audio == usual && random.chance(0.35))
        truth.audio = random.pick({afsk, afsk, stereo, stereo, video});
    settle_audio(truth, random);
    if (truth.index == usual)
        truth.index = truth.audio == stereo || truth.audio == video ? random.between(0.9, 1.6)
                      : truth.audio == afsk                         ? random.between(0.6, 1.8)
                                                                    : random.log_between(0.6, 8);
}

waveform make_fm(const burst_truth& truth, random_stream random)
{
    // Carson's rule, less what sounds leave unused at the top of their band.
    const double reach = truth.audio == tones ? 0.9 : truth.audio == afsk ? 0.6 : 0.4;
    const double highest = symbols_per_sample(truth) / (2 * (0.85 * truth.index + reach));
    return frequency_modulated(message(truth, random, highest, true), truth.index * highest);
}

} // namespace

modulation am()
{
    return {settle_am,
            [](auto& truth, auto random) { return amplitude_modulated(truth, random, 1); }};
}

modulation double_sideband()
{
    return {settle_am,
            [](auto& truth, auto random) { return amplitude_modulated(truth, random, 0); }};
}

modulation single_sideband() { return {settle_audio, make_sideband}; }

modulation fm() { return {settle_fm, make_fm}; }

modulation bare_carrier()
{
    return {[](auto& truth, auto&) { truth.bandwidth = 1; },
            [](auto&, auto) -> waveform { return [](block& out) { out.fill(1); }; }};
}

} // namespace gr::jed
