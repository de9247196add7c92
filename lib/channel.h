// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "random.h"
#include "rayleigh.h"
#include "waveform.h"

#include <optional>

namespace gr::jed
{

/// Multiplies blocks by a carrier that may drift.
class oscillator
{
public:
    oscillator(double amplitude, double phase, double frequency, double drift);
    void mix(block& out);

private:
    double d_amplitude, d_phase, d_frequency, d_drift;
};

/// Takes a clean waveform to the receiver's aerial: amplifier, keying, paths, carrier, neighbour.
class channel
{
public:
    channel(const burst_truth& truth, double amplitude, random_stream paths, random_stream wander,
            random_stream neighbour);
    void apply(block& out);

private:
    void compress(block& out) const;
    void switch_on_and_off(block& out);
    void divide_into_slots(block& out);
    void add_echoes(block& out);
    void design_tilt();
    void tilt(block& out);
    void jitter_and_fade(block& out);
    void wander(block& out);

    const burst_truth d_truth;
    random_stream d_random;
    oscillator d_carrier;
    double d_position = 0;
    double d_phase_error = 0;
    double d_slot_time = 0; ///< In symbols.
    sample d_slot_gain = 1;
    std::array<double, 2> d_fade_turns{}, d_fade_speeds{};

    std::vector<std::pair<std::size_t, sample>> d_paths;
    samples d_past; ///< A ring, whose size is a power of two.
    std::size_t d_written = 0;

    sample d_tilt_weight;
    samples d_tilt_delay; ///< A ring.
    std::size_t d_tilt_at = 0;

    random_stream d_walk_random;
    double d_walk_pull = 0, d_rough_walk = 0, d_walk = 0, d_walk_phase = 0;

    waveform d_neighbour;
    std::optional<oscillator> d_spur;
    std::optional<rayleigh_paths> d_scatter;
};

} // namespace gr::jed
