// SPDX-License-Identifier: GPL-3.0-or-later
#include "rayleigh.h"

#include <algorithm>
#include <numeric>

namespace gr::jed
{

rayleigh_paths::rayleigh_paths(const burst_truth& truth, random_stream random)
{
    const double longest = truth.delay_spread * truth.samples_per_symbol;
    const std::array<double, 3> delays = {0, longest * random.between(0.2, 0.8), longest};
    const double decay = random.between(0.4, 1);
    const double fastest = 2 * pi * truth.doppler_spread * symbols_per_sample(truth) * block_size;
    double power = 0, mean_power = 0;
    for (std::size_t k = 0; k < d_paths.size(); ++k) {
        path& each = d_paths[k];
        each.delay = static_cast<std::size_t>(std::lround(delays[k]));
        for (std::size_t ray = 0; ray < each.rays.size(); ++ray) {
            each.rays[ray] = std::polar(std::pow(decay, k), random.between(0, 2 * pi));
            each.turns[ray] = std::polar(1.0, fastest * std::cos(random.between(0, pi)));
            mean_power += std::norm(each.rays[ray]);
        }
        power += std::norm(std::reduce(each.rays.begin(), each.rays.end()));
    }
    // A start in a deep fade must not make all that follows loud.
    const double gain = 1 / std::sqrt(std::max(power, mean_power / 4));
    for (auto& each : d_paths)
        for (auto& ray : each.rays)
            ray *= gain;
    d_input.resize(d_paths.back().delay + block_size);
}

void rayleigh_paths::apply(block& out)
{
    std::copy(d_input.begin() + block_size, d_input.end(), d_input.begin());
    std::copy(out.begin(), out.end(), d_input.end() - block_size);
    out.fill(0);
    for (auto& each : d_paths) {
        const sample first(std::reduce(each.rays.begin(), each.rays.end()));
        for (std::size_t ray = 0; ray < each.rays.size(); ++ray)
            each.rays[ray] *= each.turns[ray];
        const sample last(std::reduce(each.rays.begin(), each.rays.end()));
        const sample* late = &d_input[d_input.size() - block_size - each.delay];
        for (std::size_t n = 0; n < block_size; ++n)
            out[n] += (first + (last - first) * (static_cast<float>(n) / block_size)) * late[n];
    }
}

} // namespace gr::jed
