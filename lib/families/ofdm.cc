// SPDX-License-Identifier: GPL-3.0-or-later
// OFDM with a cyclic prefix, and the flat band of noise that must not be taken for it.
#include "fft.h"
#include "modulation.h"
#include "names.h"

#include <algorithm>

namespace gr::jed
{
namespace
{

void settle(burst_truth& truth, random_stream& random)
{
    if (truth.subcarriers == usual)
        truth.subcarriers = random.chance(0.25) ? 52 : random.log_between(12, 1200);
    truth.subcarriers = std::max(std::round(truth.subcarriers), 4.0);
    if (truth.cyclic_prefix == usual)
        truth.cyclic_prefix = random.pick({0.25, 0.25, 0.25, 0.125, 0.125, 0.07});
    // A link with fine subcarriers works only on a steadier carrier.
    truth.doppler *= std::min(1.0, 128 / truth.subcarriers);
    truth.bandwidth = 1;
}

/// Which cells of an LTE-like grid are sent. Blocks of 12 subcarriers by one or two slots of 7
/// symbols are empty at random, but for pilots on every sixth subcarrier in 2 symbols of a slot.
/// The middle six also carry synchronisation, twice in each frame of 140 symbols.
class resource_grid
{
public:
    resource_grid(int subcarriers, double empty_share, random_stream random)
        : d_random(random), d_empty_share(empty_share), d_symbols(d_random.pick({7, 14})),
          d_run(d_random.pick({1, 3, 8})), d_is_empty((subcarriers + 11) / 12),
          d_symbol(d_symbols - 1), d_in_frame(14 * static_cast<int>(d_random.below(10)) - 1)
    {
    }

    double share_sent() const
    {
        const double sync = 8.0 / 140 * std::min(1.0, 6.0 / d_is_empty.size());
        return 1 - d_empty_share * (1 - 2.0 / 7 / 6) * (1 - sync);
    }

    void next_symbol()
    {
        d_symbol = (d_symbol + 1) % d_symbols;
        d_in_frame = (d_in_frame + 1) % 140;
        if (d_symbol > 0)
            return;
        // A scheduler hands out runs of neighbouring blocks.
        for (std::size_t k = 0; k < d_is_empty.size(); ++k)
            d_is_empty[k] = k > 0 && d_random.below(d_run) ? bool(d_is_empty[k - 1])
                                                           : d_random.chance(d_empty_share);
    }

    bool is_sent(int subcarrier) const
    {
        const int in_slot = d_symbol % 7;
        const bool is_middle = std::abs(subcarrier - 6 * static_cast<int>(d_is_empty.size())) < 36;
        const bool is_sync = d_in_frame % 70 >= 5 && d_in_frame % 70 < (d_in_frame < 70 ? 11 : 7);
        return !d_is_empty[subcarrier / 12] || (is_middle && is_sync) ||
               (in_slot == 0 && subcarrier % 6 == 0) || (in_slot == 4 && subcarrier % 6 == 3);
    }

private:
    random_stream d_random;
    double d_empty_share;
    int d_symbols, d_run;
    std::vector<bool> d_is_empty;
    int d_symbol, d_in_frame;
};

waveform make(const burst_truth& truth, random_stream random)
{
    const int used = static_cast<int>(truth.subcarriers);
    const bool empty_middle = random.chance(0.7);
    const int width = used + empty_middle;
    int size = 64;
    while (size < 2 * width)
        size *= 2;
    const int prefix = static_cast<int>(std::lround(truth.cyclic_prefix * size));
    const int side = random.pick({2, 2, 4, 8});
    const samples points = grid(side, side == 2 && random.chance(0.3) ? 1 : side);
    const int pilot_spacing = random.pick({used + 1, used + 1, 6, 12, 14});
    const bool pilots_flip = random.chance(0.6);
    resource_grid cells(used, truth.loading, random_stream(random).split());
    const float scale = 1 / std::sqrt(static_cast<float>(used * cells.share_sent()));

    auto source = [=](samples& out) mutable {
        samples bins(size);
        cells.next_symbol();
        const float pilot = pilots_flip && random.chance(0.5) ? -1 : 1;
        for (int k = 0; k < used; ++k) {
            if (!cells.is_sent(k))
                continue;
            const int carrier = k - used / 2 + (empty_middle && k >= used / 2);
            const bool is_pilot = k % pilot_spacing == pilot_spacing - 1;
            // Pilots of one sign would add up to a train of pulses.
            const float sign = random_stream(k, 0, 0).chance(0.5) ? pilot : -pilot;
            bins[(carrier + size) % size] =
                scale * (is_pilot ? sign : points[random.below(points.size())]);
        }
        inverse_fft(bins);
        out.insert(out.end(), bins.end() - prefix, bins.end());
        out.insert(out.end(), bins.begin(), bins.end());
    };
    return interpolated(source, symbols_per_sample(truth) * size / width);
}

waveform band_of_noise(const burst_truth& truth, random_stream random)
{
    if (truth.noise_band == 0)
        return [](block& out) { out.fill(0); };
    constexpr int size = 2048, width = size / 2;
    std::vector<float> shape(width);
    const double tilt = random.chance(0.5) ? 0 : random.between(-1.5, 1.5);
    const double dome = random.chance(0.5) ? 0 : random.between(0, 3);
    double power = 0;
    for (int k = 0; k < width; ++k) {
        const double at = 2.0 * k / width - 1;
        shape[k] = static_cast<float>(std::exp(tilt * at - dome * at * at));
        power += shape[k] * shape[k];
    }
    std::vector<float> window(size);
    for (int n = 0; n < size; ++n)
        window[n] = static_cast<float>(std::sin(pi * (n + 0.5) / size) / std::sqrt(power));

    // Sine windows that overlap by half keep the power steady.
    auto source = [=, tail = samples()](samples& out) mutable {
        samples grain(size);
        for (int k = 0; k < width; ++k)
            grain[(k - width / 2 + size) % size] = shape[k] * random.complex_normal();
        inverse_fft(grain);
        for (int n = 0; n < size; ++n)
            grain[n] *= window[n];
        for (std::size_t n = 0; n < tail.size(); ++n)
            out.push_back(tail[n] + grain[n]);
        tail.assign(grain.begin() + size / 2, grain.end());
    };
    return interpolated(source, 2 * symbols_per_sample(truth));
}

} // namespace

modulation ofdm() { return {settle, make}; }

modulation noise() { return {bare_carrier().settle, band_of_noise}; }

} // namespace gr::jed
