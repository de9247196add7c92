// SPDX-License-Identifier: GPL-3.0-or-later
// The values of the settings that take names, in the order of settings.cc.
#pragma once

namespace gr::jed
{

/// As any setting's value, it leaves the choice to the modulation.
constexpr int usual = 0;

enum snr_basis_name { per_symbol, in_band };
enum pulse_name { rrc = 1, raised_cosine, rectangular, gaussian, half_sine, hann };
enum keying_name {
    plain = 1,
    pulse_width,
    pulse_position,
    manchester,
    morse,
    pulse_train,
    pulse_distance
};
enum audio_name { speech = 1, music, tones, afsk, stereo, video, talk };
enum payload_name { scrambled, text, flags, repeated };

} // namespace gr::jed
