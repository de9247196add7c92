// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <cstdint>
#include <cstring>
#include <vector>

namespace gr::jed
{

/// A symbol's pulse, tabulated so that it can be read at any instant.
class pulse_table
{
public:
    /// What is made 1: the power of random symbols, or the level of a run of ones.
    enum scaling { unit_energy, unit_area };

    /// `rolloff` is a Gaussian pulse's BT, and twice the length of a rectangular one's edge.
    /// A `stretch` of 2 is for symbols that alternate between I and Q.
    pulse_table(int kind, double rolloff, scaling scale, int stretch = 1);

    /// How many symbols contribute to one sample.
    std::size_t span() const { return d_span; }

    /// The waveform of span() symbols, `fraction` / 2^32 of a symbol after number span() / 2 - 1.
    std::complex<float> shape(const std::complex<float>* symbols, std::uint32_t fraction) const
    {
        const std::size_t phase = fraction / phase_step;
        const float blend = static_cast<float>(fraction % phase_step) / phase_step;
        const std::size_t width = 2 * d_span;
        const float* before = &d_taps[phase * width];
        const float* after = before + width;
        const float* parts = reinterpret_cast<const float*>(symbols);
        quad early{}, late{};
        for (std::size_t k = 0; k < width; k += 32) {
            early += dot<32>(parts + k, before + k);
            late += dot<32>(parts + k, after + k);
        }
        const quad sums = early + blend * (late - early);
        return {sums[0] + sums[2], sums[1] + sums[3]};
    }

private:
    static constexpr int phases = 32;
    static constexpr std::uint32_t phase_step = (1ull << 32) / phases;

    // Two complex numbers in a register. Left to itself, the compiler keeps the sums in memory.
    using quad = float __attribute__((vector_size(16)));
    static quad load(const float* from)
    {
        quad value;
        std::memcpy(&value, from, sizeof value);
        return value;
    }

    // Summed as a tree, so that the additions do not wait for one another.
    template <int count> static quad dot(const float* a, const float* b)
    {
        if constexpr (count == 4)
            return load(a) * load(b);
        else
            return dot<count / 2>(a, b) + dot<count / 2>(a + count / 2, b + count / 2);
    }

    std::size_t d_span;
    std::vector<float> d_taps; ///< One row a phase; each tap twice, for I and for Q.
};

/// About the width that holds 99% of the power of random symbols, in symbol rates.
double pulse_bandwidth(int kind, double rolloff);

} // namespace gr::jed
