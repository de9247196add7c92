// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "channel.h"
#include "receiver.h"

namespace gr::jed
{

/// One burst's samples: a waveform, through a channel, into a receiver.
class burst
{
public:
    burst(const burst_truth& truth, random_stream signal_random, random_stream noise_random);

    void next(block& out);

private:
    burst(const burst_truth& truth, double signal_power, random_stream signal_random,
          random_stream noise_random);

    channel d_channel;
    waveform d_waveform;
    receiver d_receiver;
};

} // namespace gr::jed
