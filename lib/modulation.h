// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "random.h"
#include "waveform.h"

namespace gr::jed
{

/// How to make one kind of signal.
struct modulation {
    /// Replaces each `usual` value that applies by a drawn one, and sets the bandwidth in symbol
    /// rates.
    std::function<void(burst_truth&, random_stream&)> settle;
    std::function<waveform(const burst_truth&, random_stream)> make;
    /// Whether `make` sends the lead-in. If not, it is the bare carrier.
    bool keys_lead_in = false;
};

/// Throws std::invalid_argument, listing the labels, if there is none such.
const modulation& find_modulation(const std::string& label);

/// The classes of the `general` model. The other labels are there to teach and test `unknown`.
std::vector<std::string> known_modulations();

/// Each burst is of one of these, which must all settle alike.
modulation one_of(std::vector<modulation> variants);

// Constellations, each with a mean power of 1.
samples rings(std::initializer_list<std::pair<int, double>> counts_and_radii);
samples grid(int columns, int rows, int cut_corner = 0, double row_spacing = 1);

// The families, each in its own file.
modulation linear(samples points, double turn_each_symbol = 0);
/// Rings of 4, 12 and perhaps 16 points. Each burst takes one of `outer_radii`, over the innermost.
modulation apsk(std::vector<std::pair<double, double>> outer_radii);
/// Each burst has rings or a scatter of points that no standard uses.
modulation irregular();
/// From 3 to 64 levels, about zero or all to one side of it.
modulation ask();
modulation offset_qpsk();
modulation ook();
modulation fsk(int tone_count);
modulation mfsk();
modulation msk();
modulation pm();
modulation ofdm();
modulation lora();
/// If it `is_keyed`, the data picks the direction of each sweep.
modulation chirp(bool is_keyed);
modulation am();
modulation double_sideband();
modulation single_sideband();
modulation fm();
modulation bare_carrier();
modulation noise();
/// Two signals on one channel, or so close that they touch.
modulation collision();
/// A switching supply's harmonics.
modulation comb();

} // namespace gr::jed
