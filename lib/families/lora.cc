// SPDX-License-Identifier: GPL-3.0-or-later
// LoRa: each symbol is a chirp across the band, started at the frequency that the data picks.
#include "modulation.h"
#include "names.h"

#include <algorithm>

namespace gr::jed
{
namespace
{

void settle(burst_truth& truth, random_stream& random)
{
    if (truth.spreading_factor == usual)
        truth.spreading_factor = 7.0 + random.below(6);
    truth.spreading_factor = std::max(std::round(truth.spreading_factor), 5.0);
    truth.bandwidth = 1;
}

class chirps
{
public:
    chirps(const burst_truth& truth, random_stream random)
        : d_random(random), d_rate(symbols_per_sample(truth)),
          d_chips(std::exp2(truth.spreading_factor)), d_sense(d_random.chance(0.8) ? 1 : -1),
          d_symbol(truth.preamble > 0 ? 0 : first_data),
          d_time(truth.preamble > 0 ? -truth.onset * d_rate : d_random.uniform() * d_chips)
    {
        begin_symbol();
    }

    void operator()(block& out)
    {
        for (auto& value : out) {
            const double length = d_symbol == first_data - 1 ? d_chips / 4 : d_chips;
            if (d_time >= length) {
                d_time -= length;
                ++d_symbol;
                begin_symbol();
            }
            const double along = (d_time + d_shift) / d_chips;
            const bool falls = d_symbol >= first_falling && d_symbol < first_data;
            value = static_cast<float>((along - std::floor(along) - 0.5) *
                                       (falls ? -d_sense : d_sense));
            d_time += d_rate;
        }
    }

private:
    // A packet opens with 8 plain chirps, 2 of its sync word, and 2.25 that fall.
    static constexpr std::size_t first_sync = 8, first_falling = 10, first_data = 13;

    void begin_symbol()
    {
        const bool is_sync = d_symbol >= first_sync && d_symbol < first_falling;
        d_shift = d_symbol >= first_data ? d_random.below(static_cast<std::size_t>(d_chips))
                  : is_sync              ? 8 * (d_symbol - first_sync + 1)
                                         : 0;
    }

    random_stream d_random;
    double d_rate, d_chips, d_sense;
    std::size_t d_symbol;
    double d_time, d_shift = 0;
};

} // namespace

modulation lora()
{
    return {settle, [](const burst_truth& truth, random_stream random) {
                return frequency_modulated(chirps(truth, random), symbols_per_sample(truth));
            }};
}

} // namespace gr::jed
