// SPDX-License-Identifier: GPL-3.0-or-later
// PSK, QAM and APSK: a pulse for each point of a constellation.
#include "modulation.h"
#include "names.h"
#include "payload.h"

#include <numeric>

namespace gr::jed
{
namespace
{

samples with_unit_power(const std::vector<std::complex<double>>& points)
{
    double power = 0;
    for (const auto& point : points)
        power += std::norm(point) / points.size();
    samples scaled;
    for (const auto& point : points)
        scaled.emplace_back(point / std::sqrt(power));
    return scaled;
}

// Only PSK is sent unfiltered or through a saturated amplifier, so only it gets the rarer pulses.
void settle_pulse(burst_truth& truth, random_stream& random, bool is_psk)
{
    if (truth.pulse == usual && random.chance(is_psk ? 0.75 : 0.9))
        truth.pulse = rrc;
    if (truth.pulse == usual)
        truth.pulse = is_psk ? random.pick({raised_cosine, rectangular, hann}) : raised_cosine;
    truth.bandwidth = pulse_bandwidth(static_cast<int>(truth.pulse), truth.rolloff);
}

pulse_table pulse_of(const burst_truth& truth, int stretch = 1)
{
    return {static_cast<int>(truth.pulse), truth.rolloff, pulse_table::unit_energy, stretch};
}

} // namespace

samples rings(std::initializer_list<std::pair<int, double>> counts_and_radii)
{
    std::vector<std::complex<double>> points;
    const double half_step = counts_and_radii.size() > 1 ? 0.5 : 0;
    for (const auto& [count, radius] : counts_and_radii)
        for (int k = 0; k < count; ++k)
            points.push_back(std::polar(radius, 2 * pi * (k + half_step) / count));
    return with_unit_power(points);
}

samples grid(int columns, int rows, int cut_corner, double row_spacing)
{
    std::vector<std::complex<double>> points;
    for (int i = 1 - columns; i < columns; i += 2)
        for (int q = 1 - rows; q < rows; q += 2)
            if (std::abs(i) < columns - 2 * cut_corner || std::abs(q) < rows - 2 * cut_corner)
                points.emplace_back(i, q * row_spacing);
    return with_unit_power(points);
}

modulation linear(samples points, double turn_each_symbol)
{
    const bool is_psk = points.size() <= 8;
    const auto step = std::polar(1.0, turn_each_symbol);
    const auto make = [=](const burst_truth& truth, random_stream random) {
        auto source = [=, data = payload(truth, random),
                       turn = std::complex<double>(1)](samples& out) mutable {
            for (int count = 0; count < 32; ++count, turn *= step)
                out.push_back(points[data.next(points.size())] * sample(turn));
        };
        return shaped(source, pulse_of(truth), symbols_per_sample(truth), truth.timing_offset);
    };
    return {[=](auto& truth, auto& random) { settle_pulse(truth, random, is_psk); }, make};
}

modulation apsk(std::vector<std::pair<double, double>> outer_radii)
{
    std::vector<modulation> variants;
    for (const auto& [middle, outer] : outer_radii)
        variants.push_back(linear(rings({{4, 1}, {12, middle}, {outer > 0 ? 16 : 0, outer}})));
    return one_of(variants);
}

modulation ask()
{
    std::vector<modulation> variants;
    for (const int levels : {3, 4, 4, 4, 8, 8, 16, 64})
        for (const double lowest : {(1 - levels) / 2.0, (1 - levels) / 2.0, 0.0, 1.0}) {
            std::vector<std::complex<double>> points;
            for (int level = 0; level < levels; ++level)
                points.emplace_back(lowest + level);
            variants.push_back(linear(with_unit_power(points)));
        }
    variants[0].settle = [](auto& truth, auto& random) { settle_pulse(truth, random, false); };
    return one_of(variants);
}

modulation irregular()
{
    const auto make = [](const burst_truth& truth, random_stream random) {
        std::vector<std::complex<double>> points;
        const int symmetry = random.pick({1, 2, 2, 4, 4, 6, 8});
        const bool is_ringed = random.chance(0.6);
        const int groups = is_ringed ? 2 + random.below(4) : 2 + random.below(16 / symmetry + 1);
        double radius = 0;
        for (int group = 0; group < groups; ++group) {
            radius = is_ringed ? radius + random.between(0.6, 1.4) : random.between(0.2, 1);
            const int count =
                symmetry * (is_ringed ? 1 + random.below(3 + 8 * group / symmetry) : 1);
            const double first = random.between(0, 2 * pi);
            for (int k = 0; k < count; ++k)
                points.push_back(std::polar(radius, first + 2 * pi * k / count));
        }
        // A mean would be a carrier, and so another kind of signal.
        const auto mean = std::reduce(points.begin(), points.end()) / (1.0 * points.size());
        for (auto& point : points)
            point -= points.size() > 2 ? mean : 0;
        return linear(with_unit_power(points)).make(truth, random);
    };
    return {[](auto& truth, auto& random) { settle_pulse(truth, random, false); }, make};
}

modulation offset_qpsk()
{
    const auto make = [](const burst_truth& truth, random_stream random) {
        auto source = [points = grid(2, 2), data = payload(truth, random)](samples& out) mutable {
            const sample point = std::sqrt(2.0f) * points[data.next(4)];
            out.insert(out.end(), {{point.real(), 0}, {0, point.imag()}});
        };
        // The pulse's peak falls on an odd slot, which is Q's; I is half a symbol later.
        const double delay = 2 * (truth.timing_offset - std::ceil(truth.timing_offset)) + 1;
        return shaped(source, pulse_of(truth, 2), 2 * symbols_per_sample(truth), delay);
    };
    return {[](auto& truth, auto& random) { settle_pulse(truth, random, true); }, make};
}

} // namespace gr::jed
