// SPDX-License-Identifier: GPL-3.0-or-later
#include "payload.h"
#include "names.h"
#include "waveform.h"

#include <string_view>

namespace gr::jed
{
namespace
{

constexpr unsigned hdlc_flag = 0x7e;
constexpr std::string_view letters =
    "     eeeetttaaooiinnsshrdlcumwfgypb0011234567.,ABCDEGKLMNRSTW";

} // namespace

payload::payload(const burst_truth& truth, random_stream random)
    : d_random(random), d_filler(random_stream(random).split()),
      d_kind(static_cast<int>(truth.payload))
{
    // The pattern runs on through the muted start, and through the pulse's first half.
    if (truth.preamble > 0) {
        const double muted = truth.onset * symbols_per_sample(truth);
        d_preamble = static_cast<std::size_t>(truth.preamble + muted) + 8;
        d_period = d_random.pick({2, 2, 2, 2, 4, 1});
    }
    if (d_kind != scrambled)
        d_differential = d_random.chance(0.6);
}

std::size_t payload::next(std::size_t order)
{
    if (d_preamble > 0)
        return 2 * (--d_preamble % d_period) >= d_period ? order - 1 : 0;
    if (d_kind == scrambled)
        return d_random.below(order);
    std::size_t value = 0;
    for (std::size_t reach = 1; reach < order; reach *= 2)
        value = 2 * value + next_bit();
    return d_previous = (value + (d_differential ? d_previous + 1 : 0)) % order;
}

bool payload::next_bit()
{
    if (d_bits.empty())
        queue_frame();
    const bool bit = d_bits.front();
    d_bits.pop_front();
    return bit;
}

void payload::queue_frame()
{
    if (d_kind == repeated) {
        // An idle transmitter sends one filler frame, and now and then some traffic.
        random_stream frame = d_filler, traffic = d_random.split();
        const bool is_idle = d_random.chance(0.85);
        for (std::size_t count = 8 + frame.below(28); count > 0; --count)
            queue_byte(static_cast<unsigned>((is_idle ? frame : traffic).below(256)));
        return;
    }
    for (std::size_t count = 8 + d_random.below(40); count > 0; --count)
        queue_byte(letters[d_random.below(letters.size())]);
    if (d_kind == flags)
        for (std::size_t count = 2 + d_random.below(40); count > 0; --count)
            queue_byte(hdlc_flag);
}

void payload::queue_byte(unsigned byte)
{
    for (int bit = 0; bit < 8; ++bit)
        d_bits.push_back(byte >> bit & 1);
}

} // namespace gr::jed
