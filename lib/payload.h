// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "random.h"

#include <gnuradio/jed/scenario.h>

#include <deque>

namespace gr::jed
{

/// What a burst sends: its preamble, and then scrambled data, plain text, or text between flags.
class payload
{
public:
    payload(const burst_truth& truth, random_stream random);

    /// The next symbol, from 0 to `order` - 1.
    std::size_t next(std::size_t order);

private:
    bool next_bit();
    void queue_frame();
    void queue_byte(unsigned byte);

    random_stream d_random, d_filler;
    int d_kind;
    std::size_t d_preamble = 0;
    std::size_t d_period = 2;
    bool d_differential = false;
    std::size_t d_previous = 0;
    std::deque<bool> d_bits;
};

} // namespace gr::jed
