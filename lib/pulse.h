// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <vector>

namespace gr::jed
{

/// A root-raised-cosine pulse of unit energy, tabulated so that it can be read at any instant.
class rrc_pulse
{
public:
    explicit rrc_pulse(double rolloff);

    double rolloff() const { return d_rolloff; }

    /// How many symbols contribute to one sample.
    std::size_t span() const { return d_span; }

    /// The waveform of span() symbols, `fraction` (0 to 1) of a symbol after number span() / 2 - 1.
    std::complex<float> shape(const std::complex<float>* symbols, double fraction) const
    {
        const double position = fraction * phases;
        const int phase = static_cast<int>(position);
        const float blend = static_cast<float>(position - phase);
        const std::size_t width = 2 * d_span;
        const float* before = &d_taps[phase * width];
        const float* after = before + width;
        const float* parts = reinterpret_cast<const float*>(symbols);
        // Separate sums let the compiler vectorise without reordering additions.
        float sums[lanes] = {};
        for (std::size_t at = 0; at < width; at += lanes) {
#pragma omp simd
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                const std::size_t k = at + lane;
                sums[lane] += parts[k] * (before[k] + blend * (after[k] - before[k]));
            }
        }
        return {(sums[0] + sums[4]) + (sums[2] + sums[6]),
                (sums[1] + sums[5]) + (sums[3] + sums[7])};
    }

private:
    static constexpr int phases = 32;
    static constexpr std::size_t lanes = 8;

    double d_rolloff;
    std::size_t d_span;
    std::vector<float> d_taps; ///< One row a phase; each tap twice, for I and for Q.
};

} // namespace gr::jed
