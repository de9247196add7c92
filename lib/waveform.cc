// SPDX-License-Identifier: GPL-3.0-or-later
#include "waveform.h"
#include "names.h"
#include "random.h"

namespace gr::jed
{

waveform shaped(symbol_source source, pulse_table pulse, double rate, double delay)
{
    return [source = std::move(source), pulse = std::move(pulse), rate, symbols = samples(),
            first = std::size_t{0}, position = 1 - delay](block& out) mutable {
        const double end = position + block_size * rate;
        const auto used = static_cast<std::size_t>(end);
        if (symbols.size() < first + used + pulse.span()) {
            symbols.erase(symbols.begin(), symbols.begin() + first);
            first = 0;
            while (symbols.size() < used + pulse.span())
                source(symbols);
        }
        // A whole-number clock is quicker to split, and is set right again every block.
        constexpr double tick = 0x1p32;
        auto clock = static_cast<std::uint64_t>(position * tick);
        const auto step = static_cast<std::uint64_t>(rate * tick);
        const sample* window = &symbols[first];
        for (auto& value : out) {
            value = pulse.shape(window + (clock >> 32), static_cast<std::uint32_t>(clock));
            clock += step;
        }
        first += used;
        position = end - used;
    };
}

symbol_source after_lead_in(symbol_source source, const burst_truth& truth, float level,
                            std::size_t span)
{
    if (truth.lead_in == 0)
        return source;
    const double count = truth.onset * symbols_per_sample(truth) + truth.lead_in + span / 2;
    return [source = std::move(source), level, left = std::llround(count)](samples& out) mutable {
        if (left-- > 0)
            out.emplace_back(level);
        else
            source(out);
    };
}

waveform interpolated(symbol_source source, double rate)
{
    static const pulse_table flat(raised_cosine, 0.45, pulse_table::unit_area);
    return shaped(std::move(source), flat, rate, 0);
}

waveform frequency_modulated(waveform message, double deviation)
{
    return [message = std::move(message), deviation, phase = 0.0](block& out) mutable {
        message(out);
        for (auto& value : out) {
            phase += 2 * pi * deviation * value.real();
            value = std::polar(1.0f, static_cast<float>(phase));
        }
        phase = std::remainder(phase, 2 * pi);
    };
}

} // namespace gr::jed
