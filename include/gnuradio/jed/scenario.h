// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/jed/api.h>

#include <map>
#include <string>
#include <vector>

namespace gr::jed
{

/// The values that one burst was made with.
struct burst_truth {
    std::string label;
    double samples_per_symbol; ///< Any real number from 1 up.
    double rolloff;            ///< Excess bandwidth of the root-raised-cosine pulse.
    double snr_db;             ///< Es/N0; infinity leaves the noise out.
    double carrier_offset;     ///< Cycles a sample, at the first sample.
    double phase;              ///< Radians, at the first sample.
    double timing_offset;      ///< Symbols by which the first pulse peak follows the first sample.
    double carrier_drift;      ///< Change of the offset in cycles a sample, each sample.
    double clock_error;        ///< Fraction by which the symbol rate exceeds its nominal value.
    double phase_noise;        ///< Standard deviation of the phase's step each symbol, radians.
    double echo;               ///< Relative amplitude of a copy one symbol late, at a random phase.
    double passband;           ///< Width of the receiver's filter in symbol rates; 0 for none.
    double onset;              ///< Samples of noise alone before the signal is switched on.
};

/// One numeric setting of a burst: its name, its place in the truth and its allowed values.
struct setting {
    const char* name;
    double burst_truth::*field;
    double lowest;
    double highest;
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
    /// Starts from one of the JED paper's scenarios: "symbol", "sample" or "nuisance".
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
