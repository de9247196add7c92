// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/jed/scenario.h>

#include <complex>
#include <cstdint>
#include <memory>

namespace gr::jed
{

/// Makes bursts of modulated signal in white Gaussian noise. It needs no GNU Radio.
///
/// Signal and noise add up to a mean power of 1, before any receiver passband. A burst depends on
/// the scenario, the seed and its own index alone, and not on how its samples are asked for.
class JED_API synthesiser
{
public:
    explicit synthesiser(std::uint64_t seed);
    ~synthesiser();

    /// Draws burst number `index`, which goes on until the next one is started.
    burst_truth start_burst(const scenario& population, std::uint64_t index);

    /// Writes the next samples of the burst. Throws std::logic_error if none was started.
    void generate(std::complex<float>* out, std::size_t count);

private:
    struct state;
    std::unique_ptr<state> d_state;
};

} // namespace gr::jed
