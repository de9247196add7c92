// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/jed/scenario.h>
#include <gnuradio/sync_block.h>

#include <cstdint>

namespace gr::jed
{

/// An endless complex stream of bursts from the synthesiser, back to back.
///
/// The first sample of each burst carries the tag `jed_truth`, a dict of the fields of
/// burst_truth. One seed gives the same samples whatever the buffer sizes; 0 is an ordinary seed.
/// The setters are safe while running: each ends the current burst and starts a new one.
class JED_API signal_source : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<signal_source>;

    static sptr make(const scenario& population, std::int64_t burst_length, std::uint64_t seed);

    virtual void set_scenario(const scenario& population) = 0;
    virtual void set_burst_length(std::int64_t samples) = 0;
};

} // namespace gr::jed
