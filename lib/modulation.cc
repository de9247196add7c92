// SPDX-License-Identifier: GPL-3.0-or-later
#include "modulation.h"

#include <stdexcept>

namespace gr::jed
{
namespace
{

struct entry {
    std::string label;
    modulation how;
    bool known = true;
};

const std::vector<entry>& catalogue()
{
    static const std::vector<entry> all = {
        {"BPSK", linear(rings({{2, 1}}))},
        {"QPSK", linear(grid(2, 2))},
        {"8PSK", linear(rings({{8, 1}}))},
        {"OQPSK", offset_qpsk()},
        {"PI4DQPSK", linear(grid(2, 2), pi / 4)},
        {"16QAM", linear(grid(4, 4))},
        {"64QAM", linear(grid(8, 8))},
        {"256QAM", linear(grid(16, 16))},
        // DVB-S2's radii, which depend on the code rate.
        {"16APSK", apsk({{3.15, 0}, {2.85, 0}, {2.75, 0}, {2.7, 0}, {2.6, 0}, {2.57, 0}})},
        {"32APSK", apsk({{2.84, 5.27}, {2.72, 4.87}, {2.64, 4.64}, {2.54, 4.33}, {2.53, 4.3}})},
        {"OOK", ook()},
        {"FSK", fsk(2)},
        {"MSK", msk()},
        {"4FSK", fsk(4)},
        {"OFDM", ofdm()},
        {"LoRa", lora()},
        {"AM", am()},
        {"SSB", single_sideband()},
        {"FM", fm()},
        {"CW", bare_carrier()},
        {"noise", noise()},
        {"32QAM", one_of({linear(grid(6, 6, 1)), linear(grid(6, 6, 1)), linear(grid(8, 4)),
                          linear(grid(8, 4, 0, 7.0 / 3))})},
        {"128QAM", linear(grid(12, 12, 2))},
        // DVB-S2X's three kinds.
        {"64APSK", one_of({linear(rings({{4, 1}, {12, 2.4}, {20, 4.3}, {28, 7}})),
                           linear(rings({{8, 1}, {16, 2.2}, {20, 3.6}, {20, 5.2}})),
                           linear(rings({{16, 1}, {16, 1.88}, {16, 2.72}, {16, 3.95}}))})},
        {"ASK", ask()},
        {"MFSK", mfsk()},
        {"PM", pm()},
        {"chirp", chirp(false)},
        {"3PSK", linear(rings({{3, 1}})), false},
        {"16PSK", linear(rings({{16, 1}})), false},
        {"32PSK", linear(rings({{32, 1}})), false},
        {"4ASK", linear(grid(4, 1)), false},
        {"8QAM", linear(grid(4, 2)), false},
        {"512QAM", linear(grid(24, 24, 4)), false},
        {"irregular", irregular(), false},
        {"8FSK", fsk(8), false},
        {"16FSK", fsk(16), false},
        {"DSB", double_sideband(), false},
        {"keyed_chirp", chirp(true), false},
        {"collision", collision(), false},
        {"comb", comb(), false},
    };
    return all;
}

} // namespace

std::vector<std::string> modulations()
{
    std::vector<std::string> labels;
    for (const auto& each : catalogue())
        labels.push_back(each.label);
    return labels;
}

std::vector<std::string> known_modulations()
{
    std::vector<std::string> labels;
    for (const auto& each : catalogue())
        if (each.known)
            labels.push_back(each.label);
    return labels;
}

modulation one_of(std::vector<modulation> variants)
{
    return {variants[0].settle, [variants](const burst_truth& truth, random_stream random) {
                const modulation& chosen = variants[random.below(variants.size())];
                return chosen.make(truth, random);
            }};
}

const modulation& find_modulation(const std::string& label)
{
    for (const auto& each : catalogue())
        if (each.label == label)
            return each.how;
    std::string known;
    for (const auto& each : catalogue())
        known += " " + each.label;
    throw std::invalid_argument("there is no modulation '" + label + "'; choose from" + known);
}

} // namespace gr::jed
