// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "random.h"
#include "waveform.h"

namespace gr::jed
{

/// An analytic signal of about unit power, whose real part is the sound.
struct sound {
    symbol_source source;
    double lowest;  ///< Cycles a sample, as is
    double highest; ///< the top of its band, which is at most 0.25.
};

/// `kind` is an audio_name. Unless `may_be_steady`, music swells and fades and tones are several,
/// since otherwise their single sideband would just be noise or a carrier.
sound make_sound(int kind, random_stream random, bool may_be_steady);

} // namespace gr::jed
