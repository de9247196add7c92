// SPDX-License-Identifier: GPL-3.0-or-later
// What is on the air but is no one transmission, and so should have no name.
#include "channel.h"
#include "fft.h"
#include "modulation.h"
#include "names.h"

namespace gr::jed
{
namespace
{

// Its index is how far apart the two are, in symbol rates.
void settle_collision(burst_truth& truth, random_stream& random)
{
    if (truth.index == usual)
        truth.index =
            random.chance(0.7) ? random.log_between(0.001, 0.3) : random.between(0.6, 2.4);
    truth.index = std::min(truth.index, std::max(0.8 * truth.samples_per_symbol - 1.4, 0.01));
    linear(grid(4, 4)).settle(truth, random);
    truth.bandwidth += truth.index;
}

waveform make_collision(const burst_truth& truth, random_stream random)
{
    const auto any = [&](burst_truth own, double power, double side) -> waveform {
        const bool is_msk = random.chance(truth.index > 0.5 ? 0.5 : 0.1);
        const char* label = is_msk ? "MSK" : random.pick({"BPSK", "QPSK", "QPSK", "8PSK", "16QAM"});
        own.index = 0.5;
        own.pulse = is_msk ? static_cast<double>(gaussian) : own.pulse;
        own.rolloff = is_msk ? 0.4 : own.rolloff;
        const double offset = side * truth.index / 2 * symbols_per_sample(truth);
        return [signal = find_modulation(label).make(own, random.split()),
                carrier = oscillator(std::sqrt(power), side, offset, 0)](block& out) mutable {
            signal(out);
            carrier.mix(out);
        };
    };
    burst_truth other = truth;
    other.timing_offset = random.chance(0.3) ? truth.timing_offset : random.uniform();
    other.samples_per_symbol *= random.chance(0.65) ? 1 : random.between(1, 1.6);
    const double share = 1 / (1 + std::pow(10, random.between(0, 0.7)));
    const double side = random.pick({-1, 1});
    const waveform first = any(truth, 1 - share, side), second = any(other, share, -side);
    return [=](block& out) {
        block added;
        first(out);
        second(added);
        for (std::size_t n = 0; n < block_size; ++n)
            out[n] += added[n];
    };
}

// One period is tabulated, and read at a speed that wanders as the supply's load does.
waveform make_comb(const burst_truth& truth, random_stream random)
{
    constexpr int size = 4096;
    const int lines = static_cast<int>(random.log_between(5, 120));
    const double scatter = random.pick({0.0, 0.5, 10.0}), ripple = random.pick({0.0, 0.2, 0.6});
    const double slope = random.pick({0.0, 1.0}) * random.between(-2.5, 2.5);
    samples period(size);
    double power = 0;
    for (int k = 0; k < lines; ++k) {
        const double height = std::exp(slope * k / lines + ripple * random.normal());
        period[(k - lines / 2 + size) % size] = std::polar(height, scatter * random.normal());
        power += height * height;
    }
    inverse_fft(period);
    const double step = symbols_per_sample(truth) / lines;
    const double jitter = random.pick({0.0, 1.0}) * random.log_between(1e-4, 3e-3);
    return [=, cycles = random.uniform(), drift = 0.0](block& out) mutable {
        drift = 0.98 * drift + 0.2 * jitter * random.normal();
        for (auto& value : out) {
            cycles += step * (1 + drift);
            cycles -= std::floor(cycles);
            value = period[static_cast<int>(cycles * size) % size] /
                    static_cast<float>(std::sqrt(power));
        }
    };
}

} // namespace

modulation collision() { return {settle_collision, make_collision}; }

modulation comb() { return {bare_carrier().settle, make_comb}; }

} // namespace gr::jed
