// SPDX-License-Identifier: GPL-3.0-or-later
// Every modulation at the ends of its settings' ranges. test_install.py runs this under the
// address and undefined-behaviour sanitisers. An argument gives more trials.
#include <gnuradio/jed/synthesiser.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>

using namespace gr::jed;

namespace
{

scenario extreme(const std::string& label, std::mt19937& random)
{
    scenario population("general");
    population.set_labels({label});
    for (const auto& entry : settings()) {
        if (random() % 8)
            continue;
        const double ends[] = {entry.lowest, entry.highest};
        const double value =
            entry.names.empty() ? ends[random() % 2] : random() % entry.names.size();
        population.set(entry.name, {{value, value}});
    }
    return population;
}

std::vector<std::complex<float>> made(const scenario& population, int index, std::size_t piece)
{
    std::vector<std::complex<float>> samples(2999);
    synthesiser source(1);
    source.start_burst(population, index);
    for (std::size_t at = 0; at < samples.size(); at += piece)
        source.generate(&samples[at], std::min(piece, samples.size() - at));
    return samples;
}

} // namespace

int main(int count, char** arguments)
{
    const int trials = count > 1 ? std::stoi(arguments[1]) : 320;
    const auto labels = modulations();
    int failures = 0;
    for (int trial = 0; trial < trials; ++trial) {
        std::mt19937 random(trial);
        const auto& label = labels[trial % labels.size()];
        const scenario population = extreme(label, random);
        const auto whole = made(population, trial, 2999);
        const bool is_finite = std::all_of(whole.begin(), whole.end(),
                                           [](auto each) { return std::isfinite(std::abs(each)); });
        if (is_finite && whole == made(population, trial, 1 + random() % 700))
            continue;
        std::cerr << label << ", trial " << trial << ": "
                  << (is_finite ? "depends on how it is cut" : "is not finite") << '\n';
        ++failures;
    }
    return failures > 0;
}
