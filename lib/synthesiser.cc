// SPDX-License-Identifier: GPL-3.0-or-later
#include "burst.h"
#include "modulation.h"

#include <gnuradio/jed/synthesiser.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace gr::jed
{
namespace
{

// Separate streams keep a burst's symbols the same when only its noise is changed.
enum purpose : std::uint64_t { for_truth, for_symbols, for_noise, for_extras };

burst_truth draw_truth(const scenario& population, random_stream random, random_stream extras)
{
    burst_truth truth{};
    truth.label = population.labels()[random.below(population.labels().size())];
    // The modulation's own draws follow in `random`, so settings from `lead_in` on have a stream
    // apart, and one more of them changes no seed's samples.
    random_stream* source = &random;
    for (const auto& entry : settings()) {
        if (entry.field == &burst_truth::lead_in)
            source = &extras;
        const distribution& choices = population.distributions().at(entry.name);
        const auto [low, high] = choices[source->below(choices.size())];
        const double fraction = source->uniform();
        truth.*entry.field = low == high ? low : low + fraction * (high - low);
    }
    find_modulation(truth.label).settle(truth, random);
    truth.bandwidth *= (1 + truth.clock_error) / truth.samples_per_symbol;
    truth.carrier_offset += truth.placement * std::max(0.0, 0.48 - truth.bandwidth / 2);
    truth.carrier_drift += truth.doppler / std::pow(truth.samples_per_symbol, 2);
    return truth;
}

} // namespace

struct synthesiser::state {
    std::uint64_t seed;
    std::optional<burst> current;
    block samples;
    std::size_t unread = 0;
};

synthesiser::synthesiser(std::uint64_t seed) : d_state(std::make_unique<state>())
{
    d_state->seed = seed;
}

synthesiser::~synthesiser() = default;

burst_truth synthesiser::start_burst(const scenario& population, std::uint64_t index)
{
    state& self = *d_state;
    const burst_truth truth =
        draw_truth(population, {self.seed, index, for_truth}, {self.seed, index, for_extras});
    self.current.emplace(truth, random_stream{self.seed, index, for_symbols},
                         random_stream{self.seed, index, for_noise});
    self.unread = 0;
    return truth;
}

void synthesiser::generate(std::complex<float>* out, std::size_t count)
{
    state& self = *d_state;
    if (!self.current)
        throw std::logic_error("start a burst before asking for its samples");
    while (count > 0) {
        if (self.unread == 0) {
            self.current->next(self.samples);
            self.unread = block_size;
        }
        const std::size_t taken = std::min(count, self.unread);
        out = std::copy_n(self.samples.end() - self.unread, taken, out);
        self.unread -= taken;
        count -= taken;
    }
}

} // namespace gr::jed
