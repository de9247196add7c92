// SPDX-License-Identifier: GPL-3.0-or-later
#include "modulation.h"
#include "random.h"

#include <stdexcept>

namespace gr::jed
{
namespace
{

std::vector<std::complex<float>> ring(int count, double first_angle)
{
    std::vector<std::complex<float>> points;
    for (int k = 0; k < count; ++k)
        points.emplace_back(std::polar(1.0, first_angle + 2 * pi * k / count));
    return points;
}

std::vector<std::complex<float>> square(int side)
{
    const double scale = std::sqrt(1.5 / (side * side - 1));
    std::vector<std::complex<float>> points;
    for (int i = 1 - side; i < side; i += 2)
        for (int q = 1 - side; q < side; q += 2)
            points.emplace_back(i * scale, q * scale);
    return points;
}

const std::vector<modulation>& catalogue()
{
    static const std::vector<modulation> all = {
        {"BPSK", ring(2, 0)},
        {"QPSK", square(2)},
        {"8PSK", ring(8, 0)},
        {"16QAM", square(4)},
        {"64QAM", square(8)},
        // These teach a model of the five above what it must not name.
        {"OOK", {0.0f, std::sqrt(2.0f)}},
        {"FSK", {-1.0f, 1.0f}, {0.6, 2}},
        {"MSK", {-1.0f, 1.0f}, {0.5, 0.5}},
        {"4FSK", {-3.0f, -1.0f, 1.0f, 3.0f}, {0.2, 1}},
        {"CW", {1.0f}},
        {"noise", {0.0f}},
    };
    return all;
}

} // namespace

std::vector<std::string> modulations()
{
    std::vector<std::string> labels;
    for (const auto& entry : catalogue())
        labels.push_back(entry.label);
    return labels;
}

const modulation& find_modulation(const std::string& label)
{
    std::string known;
    for (const auto& entry : catalogue()) {
        if (entry.label == label)
            return entry;
        known += " " + entry.label;
    }
    throw std::invalid_argument("there is no modulation '" + label + "'; choose from" + known);
}

} // namespace gr::jed
