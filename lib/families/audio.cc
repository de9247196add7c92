// SPDX-License-Identifier: GPL-3.0-or-later
// Sounds for the analogue modulations to carry.
#include "audio.h"
#include "fft.h"
#include "names.h"

#include <algorithm>

namespace gr::jed
{
namespace
{

constexpr double top = 0.25;

void scale_to(samples& values, double level)
{
    double power = 1e-30;
    for (const auto& value : values)
        power += std::norm(value) / values.size();
    for (auto& value : values)
        value *= static_cast<float>(level / std::sqrt(power));
}

/// A spectral envelope over frequencies from 0 to 1: a fall towards the top, and three resonances.
class timbre
{
public:
    timbre(random_stream& random, double fall, double resonance) : d_fall(fall), d_peak(resonance)
    {
        d_formants = {random.between(0.1, 0.25), random.between(0.28, 0.65),
                      random.between(0.68, 0.92)};
    }

    float operator()(double frequency) const
    {
        double gain = 1;
        for (const double formant : d_formants) {
            const double distance = (frequency - formant) / 0.04;
            gain += d_peak / (1 + distance * distance);
        }
        return static_cast<float>(gain / (1 + d_fall * frequency));
    }

private:
    double d_fall, d_peak;
    std::array<double, 3> d_formants;
};

samples hiss(std::size_t size, double lowest, const timbre& colour, random_stream& random)
{
    samples grain(size);
    for (auto k = static_cast<std::size_t>(lowest * size) + 1; k < top * size; ++k)
        grain[k] = colour(k / (top * size)) * random.complex_normal();
    inverse_fft(grain);
    return grain;
}

samples vowel(std::size_t size, double lowest, double pitch, const timbre& colour,
              random_stream& random)
{
    // One period is tabulated and read at a gliding pitch.
    constexpr std::size_t period = 1024;
    samples table(period);
    const double scatter = random.between(0, 2);
    for (auto k = static_cast<std::size_t>(lowest / pitch) + 1; k * pitch < top; ++k)
        table[k] =
            std::polar(colour(k * pitch / top), static_cast<float>(scatter * random.normal()));
    inverse_fft(table);
    samples grain(size);
    const double glide = random.between(-0.15, 0.1) / size;
    double cycles = random.uniform();
    for (std::size_t n = 0; n < size; ++n) {
        cycles += pitch * (1 + glide * n);
        grain[n] = table[static_cast<std::size_t>(cycles * period) % period];
    }
    return grain;
}

/// Between `phrases` the speaker stops for several syllables.
sound spoken(random_stream random, bool may_be_steady, bool phrases = false)
{
    const double lowest = top * random.between(0.03, 0.12);
    const double pitch = top * random.between(0.028, 0.085);
    const double voiced = random.pick({0.0, 0.6, 0.8, 1.0}), fall = random.log_between(0.5, 20);
    const double pauses = random.pick({0.0, 0.1, 0.2, 0.3}), resonance = random.between(0, 6);
    const std::size_t shortest = random.pick({256, 512, 1024, 2048});
    const double background = random.log_between(0.01, 0.2);
    const auto hum_step = std::polar(1.0, 2 * pi * top * random.between(0.02, 0.07));
    std::complex<double> hum = may_be_steady && random.chance(0.3) ? 0.3 : 0;
    auto source = [=, paused = false](samples& out) mutable {
        const std::size_t size = shortest << random.below(2);
        const timbre colour(random, fall, resonance);
        samples syllable =
            random.chance(voiced)
                ? vowel(size, lowest, pitch * random.between(0.85, 1.15), colour, random)
                : hiss(size, lowest, colour, random);
        const double hold = random.between(0, 2);
        for (std::size_t n = 0; n < size; ++n) {
            const double rise = std::sin(static_cast<float>(pi * n / size));
            syllable[n] *= static_cast<float>(rise * (1 + hold) / (1 + hold * rise));
        }
        paused = random.chance(phrases ? (paused ? 0.7 : 0.13) : paused ? 0.5 * pauses : pauses);
        const double level = random.log_between(0.25, 1.95) * std::sqrt(1 + pauses);
        scale_to(syllable, paused ? 0.01 : level);
        // Under the voice lie the room's hiss and, on a repeater, a squelch tone.
        samples room = hiss(size, lowest, colour, random);
        scale_to(room, background);
        for (std::size_t n = 0; n < size; ++n)
            syllable[n] += room[n] + sample(hum *= hum_step);
        out.insert(out.end(), syllable.begin(), syllable.end());
    };
    return {source, lowest, top};
}

sound played(random_stream random, bool may_be_steady)
{
    const double lowest = top * random.between(0, 0.12);
    const double fall = random.chance(0.4) ? 0 : random.log_between(1, 30);
    const timbre colour(random, fall, random.pick({0.0, 0.0, 3.0}));
    const double swell = may_be_steady && random.chance(0.5) ? 0 : random.between(0.35, 0.7);
    const std::size_t size = random.pick({256, 512, 1024});
    auto source = [=, tail = samples()](samples& out) mutable {
        samples grain = hiss(size, lowest, colour, random);
        scale_to(grain, std::exp(swell * (std::clamp(random.normal(), -2.0f, 2.0f) - 0.9 * swell)));
        for (std::size_t n = 0; n < size; ++n)
            grain[n] *= std::sin(static_cast<float>(pi * n / size));
        for (std::size_t n = 0; n < tail.size(); ++n)
            out.push_back(tail[n] + grain[n]);
        tail.assign(grain.begin() + size / 2, grain.end());
    };
    return {source, lowest, top};
}

sound sounded(random_stream random, bool may_be_steady)
{
    const std::size_t count = may_be_steady ? random.pick({1, 1, 2, 3, 5}) : 3 + random.below(4);
    std::vector<std::complex<double>> phasors, steps;
    double power = 0, lowest = top;
    for (std::size_t k = 0; k < count; ++k) {
        const double frequency = k == 0 ? top : top * random.between(0.08, 0.95);
        lowest = std::min(lowest, frequency);
        steps.push_back(std::polar(1.0, 2 * pi * frequency));
        const double amplitude = random.between(0.35, 1);
        phasors.push_back(std::polar(amplitude, random.between(0, 2 * pi)));
        power += amplitude * amplitude;
    }
    auto source = [=](samples& out) mutable {
        std::complex<double> sum;
        for (std::size_t k = 0; k < count; ++k)
            sum += phasors[k] *= steps[k];
        out.emplace_back(sum / std::sqrt(power));
    };
    return {source, std::min(lowest, 0.8 * top), top};
}

// Bell 202 (1200 and 2200 Hz) or fast FSK (1200 and 1800 Hz), at 1200 Bd in a band of 2800 Hz.
sound keyed(random_stream random)
{
    constexpr double hertz = top / 2800;
    const double space = random.pick({2200.0, 2200.0, 1800.0});
    auto source = [=, phase = 0.0, clock = 0.0, mark = true](samples& out) mutable {
        if ((clock += 1200 * hertz) >= 1) {
            clock -= 1;
            mark = random.chance(0.5);
        }
        phase = std::remainder(phase + 2 * pi * hertz * (mark ? 1200 : space), 2 * pi);
        out.push_back(std::polar(1.0f, static_cast<float>(phase)));
    };
    return {source, 600 * hertz, top};
}

// Broadcast multiplex: the sum, a pilot at 19 kHz and the difference about 38 kHz, up to 53 kHz.
sound multiplexed(random_stream random)
{
    constexpr double kilohertz = top / 53;
    const auto channel = [&] {
        const sound audio =
            random.chance(0.7) ? played(random.split(), true) : spoken(random.split(), false);
        return interpolated(audio.source, 15 * kilohertz / top);
    };
    const auto width = static_cast<float>(random.between(0.1, 1));
    auto source = [=, sum = channel(), difference = channel(), phase = 0.0](samples& out) mutable {
        block middle, side;
        sum(middle);
        difference(side);
        for (std::size_t n = 0; n < block_size; ++n) {
            const auto pilot =
                std::polar(1.0f, static_cast<float>(phase += 2 * pi * 19 * kilohertz));
            const sample whole = middle[n] + 0.25f * pilot + width * side[n].real() * pilot * pilot;
            out.push_back(whole / std::sqrt(1.06f + width * width / 2));
        }
        phase = std::remainder(phase, 2 * pi);
    };
    return {source, 0, top};
}

// Composite video: a sync pulse, a black porch, and a line of a picture that slowly changes.
sound pictured(random_stream random)
{
    std::vector<float> picture(80 + random.below(700));
    const double detail = random.log_between(0.01, 0.3), colour = random.pick({0.0, 0.25});
    auto source = [=, level = 0.0f, cycles = 0.0, lines = 0](samples& out) mutable {
        const bool is_new = lines++ == 0 || random.chance(0.05);
        float shade = 0;
        for (std::size_t n = 0; n < picture.size(); ++n) {
            if (is_new && (n == 0 || random.chance(detail)))
                shade = static_cast<float>(random.between(-0.6, 2));
            picture[n] = is_new ? shade : picture[n];
            const double along = static_cast<double>(n) / picture.size();
            const double wanted = along < 0.075 ? -2 : along < 0.19 ? -0.8 : picture[n];
            level += 0.5f * (static_cast<float>(wanted) - level);
            cycles = std::fmod(cycles + 0.85 * top, 1);
            out.emplace_back(level + (along < 0.19 ? 0 : colour * std::sin(2 * pi * cycles)));
        }
    };
    return {source, 0, top};
}

} // namespace

sound make_sound(int kind, random_stream random, bool may_be_steady)
{
    switch (kind) {
    case music:
        return played(random, may_be_steady);
    case tones:
        return sounded(random, may_be_steady);
    case afsk:
        return keyed(random);
    case stereo:
        return multiplexed(random);
    case video:
        return pictured(random);
    default:
        return spoken(random, may_be_steady, kind == talk);
    }
}

} // namespace gr::jed
