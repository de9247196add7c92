// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/jed/scenario.h>

#include <limits>

namespace gr::jed
{

const std::vector<setting>& settings()
{
    using of = burst_truth;
    constexpr double infinity = std::numeric_limits<double>::infinity();
    // Values are drawn in this order, so a new row goes last and leaves every seed as it was.
    // clang-format off
    static const std::vector<setting> all = {
        {"samples_per_symbol", &of::samples_per_symbol, 1, 1e6, "any real number from 1 up"},
        {"rolloff", &of::rolloff, 0, 1, "the pulse's excess bandwidth, or a Gaussian pulse's BT"},
        {"snr_db", &of::snr_db, -100, infinity, "as snr_basis says; inf for no noise"},
        {"carrier_offset", &of::carrier_offset, -0.5, 0.5, "cycles a sample"},
        {"phase", &of::phase, -1e3, 1e3, "radians"},
        {"timing_offset", &of::timing_offset, -1, 1, "symbols"},
        {"carrier_drift", &of::carrier_drift, -1e-4, 1e-4, "cycles a sample, each sample"},
        {"clock_error", &of::clock_error, -0.1, 0.1, "as a fraction of the symbol rate"},
        {"phase_noise", &of::phase_noise, 0, 1, "radians a symbol, as a random walk"},
        {"echo", &of::echo, 0, 1, "amplitude of a copy one symbol late"},
        {"passband", &of::passband, 0, 1e6, "width of a filter about 0 Hz, in symbol rates"},
        {"onset", &of::onset, 0, 1e12, "samples of noise before the signal"},
        {"snr_basis", &of::snr_basis, 0, 1, "Es/N0, or within the bandwidth", {"symbol", "band"}},
        {"placement", &of::placement, -1, 1, "adds to the offset; -1 and 1 are the stream's edges"},
        {"doppler", &of::doppler, -1e-3, 1e-3, "adds to the drift, in symbol rates a symbol"},
        {"duration", &of::duration, 0, 1e12, "samples of signal; 0 for no end"},
        {"pulse", &of::pulse, 0, 6, "its shape",
         {"usual", "rrc", "raised_cosine", "rectangular", "gaussian", "half_sine", "hann"}},
        {"index", &of::index, 0, 100, "of FSK, FM or PM, or the depth of AM or OOK"},
        {"keying", &of::keying, 0, 7, "of OOK",
         {"usual", "plain", "pulse_width", "pulse_position", "manchester", "morse",
          "pulse_train", "pulse_distance"}},
        {"chirp", &of::chirp, -100, 100, "how far OOK's carrier slides in a pulse, in symbol rates"},
        {"subcarriers", &of::subcarriers, 0, 8192, "of OFDM"},
        {"cyclic_prefix", &of::cyclic_prefix, 0, 0.5, "of OFDM, as a fraction of its transform"},
        {"spreading_factor", &of::spreading_factor, 0, 12,
         "of LoRa, or the base-2 logarithm of a chirp's time-bandwidth product"},
        {"audio", &of::audio, 0, 7, "of AM, SSB and FM",
         {"usual", "speech", "music", "tones", "afsk", "stereo", "video", "talk"}},
        {"payload", &of::payload, 0, 3, "what is sent", {"scrambled", "text", "flags", "repeated"}},
        {"preamble", &of::preamble, 0, 1e9, "symbols of a repeating pattern before the data"},
        {"noise_band", &of::noise_band, 0, 1, "whether the label noise has a raised band",
         {"none", "raised"}},
        {"compression", &of::compression, 0, 100, "drive of a saturating amplifier; 1 is its limit"},
        {"multipath", &of::multipath, 0, 1, "amplitude of three echoes together"},
        {"fading", &of::fading, 0, 20, "dB by which the signal's level wanders"},
        {"adjacent", &of::adjacent, 0, 100, "amplitude of a neighbouring signal"},
        {"adjacent_gap", &of::adjacent_gap, 0, 1e3, "space left to the neighbour, in bandwidths"},
        {"noise_slope", &of::noise_slope, 0, 40, "dB between the noise floor's top and bottom"},
        {"impulses", &of::impulses, 0, 0.1, "share of samples at which a click starts"},
        {"channel_filter", &of::channel_filter, 0, 1e6,
         "width of a steep filter about the signal, in bandwidths"},
        {"agc_pumping", &of::agc_pumping, 0, 40, "dB by which the gain drops, and then recovers"},
        {"iq_imbalance", &of::iq_imbalance, 0, 0.5, "amplitude of the mirror image"},
        {"dc_offset", &of::dc_offset, 0, 1e3, "amplitude of the DC spike"},
        {"clipping", &of::clipping, 0, 1e3, "level at which I and Q clip"},
        {"bits", &of::bits, 0, 16, "of the converter, whose full scale is clipping, or else 4"},
        {"lead_in", &of::lead_in, 0, 1e9, "symbols of bare tone that open the burst"},
        {"wander", &of::wander, 0, 1e3, "RMS of the carrier's slow random walk, in symbol rates"},
        {"loading", &of::loading, 0, 1, "share of OFDM's resource blocks that are left empty"},
        {"spur", &of::spur, 0, 1e6, "power of a steady tone anywhere, over the signal's"},
        {"tilt", &of::tilt, -40, 40, "dB by which the top of the signal's band is above the bottom"},
        {"tones", &of::tones, 0, 256, "of MFSK"},
        {"delay_spread", &of::delay_spread, 0, 20, "symbols over which three Rayleigh paths arrive"},
        {"doppler_spread", &of::doppler_spread, 0, 0.01, "of those paths, in symbol rates"},
        {"slot", &of::slot, 0, 1e9, "symbols in a time slot, which ends with a guard and a phase step"},
        {"audio_path", &of::audio_path, 0, 1, "how far a voice radio's filters distort FSK's keying"},
    };
    // clang-format on
    return all;
}

} // namespace gr::jed
