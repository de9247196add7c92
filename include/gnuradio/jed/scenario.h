// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/jed/api.h>

#include <map>
#include <string>
#include <vector>

namespace gr::jed
{

/// The values that one burst was made with; `settings()` gives the meaning of each.
///
/// A named value is its position among the setting's names. OFDM, chirps, analogue signals and
/// noise count one over their bandwidth as a symbol.
struct burst_truth {
    std::string label;
    double bandwidth; ///< Cycles a sample that hold about 99% of the power. It is not a setting.

    double samples_per_symbol, rolloff, snr_db, carrier_offset, phase, timing_offset;
    double carrier_drift, clock_error, phase_noise, echo, passband, onset;
    double snr_basis, placement, doppler, duration;
    double pulse, index, keying, chirp, subcarriers, cyclic_prefix, spreading_factor, audio;
    double payload, preamble, noise_band;
    double compression, multipath, fading, adjacent, adjacent_gap;
    double noise_slope, impulses, channel_filter, agc_pumping, iq_imbalance, dc_offset;
    double clipping, bits;
    double lead_in, wander, loading, spur, tilt;
    double tones, delay_spread, doppler_spread, slot, audio_path;
};

/// One setting of a burst: its name, its place in the truth and its allowed values.
struct setting {
    const char* name;
    double burst_truth::*field;
    double lowest;
    double highest;
    const char* meaning;
    std::vector<std::string> names = {}; ///< Of the values 0, 1 and so on, if it is not a quantity.
};

JED_API const std::vector<setting>& settings();

/// Every label that the synthesiser can make.
JED_API std::vector<std::string> modulations();

struct interval {
    double low;
    double high;
};

/// Each burst picks one interval with equal chance, then a uniform value in it. So a fixed value
/// is {{x, x}}, a range is {{low, high}} and a choice is {{2, 2}, {4, 4}, {8, 8}}.
using distribution = std::vector<interval>;

/// The population that bursts are drawn from. Bad values throw std::invalid_argument.
class JED_API scenario
{
public:
    /// Starts from "general", or one of the JED paper's: "symbol", "sample" or "nuisance".
    explicit scenario(const std::string& preset);

    void set_labels(const std::vector<std::string>& labels);
    void set(const std::string& name, const distribution& values);

    const std::vector<std::string>& labels() const { return d_labels; }
    const std::map<std::string, distribution>& distributions() const { return d_distributions; }

private:
    std::vector<std::string> d_labels;
    std::map<std::string, distribution> d_distributions;
};

} // namespace gr::jed
