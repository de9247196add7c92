// SPDX-License-Identifier: GPL-3.0-or-later
#include "receiver.h"

#include <algorithm>

namespace gr::jed
{
namespace
{

// A Hann-windowed sinc; `width` is two-sided, in cycles a sample.
std::vector<float> low_pass(double width, int delay)
{
    std::vector<float> taps;
    for (int k = -delay; k <= delay; ++k) {
        const double sinc = k == 0 ? width : std::sin(pi * width * k) / (pi * k);
        const double window = 0.5 + 0.5 * std::cos(pi * k / (delay + 1));
        taps.push_back(static_cast<float>(sinc * window));
    }
    return taps;
}

} // namespace

bool receiver::has_passband(const burst_truth& truth)
{
    return truth.passband > 0 && truth.passband < truth.samples_per_symbol;
}

receiver::receiver(const burst_truth& truth, double noise_power, random_stream random)
    : d_truth(truth), d_noise(random), d_random(random.split()),
      d_noise_deviation(static_cast<float>(std::sqrt(noise_power / 2)))
{
    const auto at_any_phase = [&](double size) {
        return sample(std::polar(size, d_random.between(0, 2 * pi)));
    };
    d_image = at_any_phase(truth.iq_imbalance);
    d_dc = at_any_phase(truth.dc_offset);
    const double ratio = std::pow(10, truth.noise_slope / 20);
    d_noise_pole = at_any_phase((ratio - 1) / (ratio + 1));
    if (truth.impulses > 0) {
        const double length = std::min(d_random.log_between(0.3, 20), 0.03 / truth.impulses);
        d_ring_pole = at_any_phase(std::exp(-1 / length));
        // Together they have from a thirtieth of the noise's power to all of it.
        const double power = noise_power * d_random.log_between(0.03, 1) / truth.impulses;
        d_impulse_size = static_cast<float>(std::sqrt(power * (1 - std::norm(d_ring_pole))));
        d_impulses_are_regular = d_random.chance(0.4);
        d_until_impulse = d_random.uniform() / truth.impulses;
    }
    if (truth.channel_filter > 0 && truth.channel_filter * truth.bandwidth < 0.95)
        design_channel_filter();
    if (has_passband(truth)) {
        d_passband_taps = low_pass(truth.passband / truth.samples_per_symbol, passband_delay);
        d_passband_input.resize(block_size + 2 * passband_delay);
    }
}

// A Butterworth filter moved to the signal, which lies anywhere in it that leaves some room.
void receiver::design_channel_filter()
{
    const double width = d_truth.channel_filter * d_truth.bandwidth;
    const double slack = std::max(0.0, width - d_truth.bandwidth) * 0.35;
    const auto shift =
        std::polar(1.0, 2 * pi * (d_truth.carrier_offset + d_random.between(-slack, slack)));
    const int order = d_random.pick({4, 6, 8, 12});
    for (int k = 0; k < order; ++k) {
        const auto analogue = std::polar(std::tan(pi * width / 2), pi / 2 + pi * (k + 0.5) / order);
        const auto pole = (1.0 + analogue) / (1.0 - analogue);
        d_sections.push_back({pole * shift, shift, (1.0 - pole) / 2.0});
    }
}

void receiver::apply(block& out)
{
    add_noise(out);
    if (!d_sections.empty())
        filter_channel(out);
    if (!d_passband_taps.empty())
        filter_passband(out);
    if (d_truth.agc_pumping > 0)
        pump(out);
    convert(out);
}

void receiver::add_noise(block& out)
{
    if (d_truth.noise_slope > 0) {
        const float deviation = d_noise_deviation * std::sqrt(2 - 2 * std::norm(d_noise_pole));
        for (auto& value : out)
            value += d_last_noise =
                d_noise_pole * d_last_noise + deviation * d_noise.complex_normal();
    } else if (d_noise_deviation > 0) {
        for (auto& value : out)
            value += d_noise_deviation * sample{d_noise.normal(), d_noise.normal()};
    }
    if (d_truth.impulses > 0)
        add_impulses(out);
}

// Lightning and switches strike at random, and power supplies in step. Either may ring.
void receiver::add_impulses(block& out)
{
    for (auto& value : out) {
        if (--d_until_impulse <= 0) {
            const double intervals = d_impulses_are_regular ? 1 : -std::log(1 - d_random.uniform());
            d_until_impulse += intervals / d_truth.impulses;
            d_ringing += d_impulse_size * d_random.complex_normal();
        }
        value += d_ringing;
        d_ringing = std::norm(d_ringing) > 1e-12f ? d_ringing * d_ring_pole : 0;
    }
}

void receiver::filter_channel(block& out)
{
    for (auto& value : out) {
        std::complex<double> level = value;
        for (auto& each : d_sections) {
            each.output = each.pole * each.output + each.gain * (level + each.zero * each.input);
            each.input = level;
            level = each.output;
        }
        value = level;
    }
}

void receiver::filter_passband(block& out)
{
    std::copy(d_passband_input.begin() + block_size, d_passband_input.end(),
              d_passband_input.begin());
    std::copy(out.begin(), out.end(), d_passband_input.end() - block_size);
    out.fill(0);
    for (std::size_t k = 0; k < d_passband_taps.size(); ++k) {
        const float tap = d_passband_taps[k];
        for (std::size_t n = 0; n < block_size; ++n)
            out[n] += tap * d_passband_input[n + k];
    }
}

// About every 700 symbols the gain drops at once, and it recovers over about 300.
void receiver::pump(block& out)
{
    const double rate = symbols_per_sample(d_truth);
    if (d_random.chance(block_size * rate / 700))
        d_gain_lost = static_cast<float>(1 - std::pow(10, -d_truth.agc_pumping / 20));
    const auto recovery = static_cast<float>(1 - rate / 300);
    for (auto& value : out)
        value *= 1 - (d_gain_lost *= recovery);
}

void receiver::convert(block& out) const
{
    if (d_truth.iq_imbalance > 0 || d_truth.dc_offset > 0)
        for (auto& value : out)
            value += d_image * std::conj(value) + d_dc;
    if (d_truth.clipping == 0 && d_truth.bits == 0)
        return;
    const auto limit = static_cast<float>(d_truth.clipping > 0 ? d_truth.clipping : 4);
    const float step = limit / std::exp2(static_cast<float>(std::round(d_truth.bits)) - 1);
    const auto level = [&](float part) {
        if (d_truth.bits == 0)
            return std::clamp(part, -limit, limit);
        const float top = std::max(limit - step / 2, step / 2);
        return std::clamp((std::floor(part / step) + 0.5f) * step, -top, top);
    };
    for (auto& value : out)
        value = {level(value.real()), level(value.imag())};
}

} // namespace gr::jed
