// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <initializer_list>

namespace gr::jed
{

constexpr double pi = 3.14159265358979323846;

/// SplitMix64 with ziggurat normals. The distributions in <random> differ between standard
/// libraries, which would tie a seed's samples to a compiler, and are several times slower.
class random_stream
{
public:
    random_stream() = default;
    random_stream(std::uint64_t seed, std::uint64_t burst, std::uint64_t purpose)
        : d_counter(scramble(scramble(scramble(seed + step) + burst) + purpose))
    {
    }

    std::uint64_t bits() { return scramble(d_counter += step); }
    double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
    std::size_t below(std::size_t count) { return ((bits() >> 32) * count) >> 32; }

    double between(double low, double high) { return low + (high - low) * uniform(); }
    double log_between(double low, double high) { return low * std::pow(high / low, uniform()); }
    bool chance(double probability) { return uniform() < probability; }
    template <typename T> T pick(std::initializer_list<T> choices)
    {
        return choices.begin()[below(choices.size())];
    }

    /// A stream of its own, so that one part's draws do not move another's.
    random_stream split() { return {bits(), 0, 0}; }

    /// Of unit power.
    std::complex<float> complex_normal()
    {
        return std::sqrt(0.5f) * std::complex<float>{normal(), normal()};
    }

    float normal()
    {
        for (;;) {
            const std::uint64_t word = bits();
            const std::size_t layer = word % layers;
            const float x = static_cast<std::int32_t>(word >> 32) * 0x1p-31f * edges[layer];
            if (std::abs(x) < edges[layer + 1])
                return x;
            if (layer == 0)
                return std::copysign(tail(), x);
            const double floor = bell(edges[layer]), ceiling = bell(edges[layer + 1]);
            if (floor + uniform() * (ceiling - floor) < bell(x))
                return x;
        }
    }

private:
    static constexpr std::uint64_t step = 0x9e3779b97f4a7c15;
    // Marsaglia and Tsang's constants for 256 layers of equal area.
    static constexpr std::size_t layers = 256;
    static constexpr double tail_start = 3.6541528853610088;
    static constexpr double layer_area = 4.92867323399e-3;

    static std::uint64_t scramble(std::uint64_t word)
    {
        word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
        word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
        return word ^ (word >> 31);
    }

    static double bell(double x) { return std::exp(-x * x / 2); }

    static std::array<float, layers + 1> layer_edges()
    {
        std::array<float, layers + 1> widths{};
        widths[0] = static_cast<float>(layer_area / bell(tail_start));
        double x = tail_start;
        for (std::size_t layer = 1; layer + 1 < layers; ++layer) {
            widths[layer] = static_cast<float>(x);
            x = std::sqrt(-2 * std::log(layer_area / x + bell(x)));
        }
        widths[layers - 1] = static_cast<float>(x);
        return widths;
    }

    float tail()
    {
        for (;;) {
            const double excess = -std::log(1 - uniform()) / tail_start;
            if (-2 * std::log(1 - uniform()) > excess * excess)
                return static_cast<float>(tail_start + excess);
        }
    }

    static inline const std::array<float, layers + 1> edges = layer_edges();
    std::uint64_t d_counter = 0;
};

} // namespace gr::jed
